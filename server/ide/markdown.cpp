#include "server/ide/markdown.hpp"

#include <algorithm>
#include <cctype>

namespace warpsmith::ide {
namespace {

char on_one_line(char c) { return c == '\n' || c == '\r' ? ' ' : c; }

bool is_markup(char before, char c, char after) {
  const auto is_letter = [](char other) { return std::isalnum(static_cast<unsigned char>(other)) != 0; };
  switch (c) {
    case '\\':
    case '`':
      return true;
    case '*':
    case '~':
      return before != ' ' || after != ' ';
    case '_':
      return !is_letter(before) || !is_letter(after);
    case '<':
    case '&':
      return after != ' ' && after != '=';
    case ']':
      return after == '(' || after == ':';
    default:
      return false;
  }
}

}  // namespace

std::string as_code(std::string_view text) {
  std::string body(text);
  std::ranges::transform(body, body.begin(), on_one_line);
  std::string fence = "`";
  while (body.find(fence) != std::string::npos) fence += fence;
  return fence.size() == 1 ? fence + body + fence : fence + ' ' + body + ' ' + fence;
}

std::string as_prose(std::string_view text) {
  std::string prose;
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_markup(i == 0 ? '\0' : text[i - 1], text[i], i + 1 == text.size() ? '\0' : text[i + 1]))
      prose += '\\';
    prose += on_one_line(text[i]);
  }
  return prose;
}

}  // namespace warpsmith::ide
