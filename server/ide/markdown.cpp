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

std::string as_plain_text(std::string_view markdown) {
  std::string plain;
  while (!markdown.empty()) {
    size_t taken = 1;
    if (markdown.starts_with('`')) {
      const std::string_view fence = markdown.substr(0, markdown.find_first_not_of('`'));
      const size_t padding = fence.size() == 1 ? 0 : 1;
      const size_t end = std::min(markdown.find(fence, fence.size()), markdown.size());
      if (end >= fence.size() + 2 * padding)
        plain += markdown.substr(fence.size() + padding, end - fence.size() - 2 * padding);
      taken = std::min(end + fence.size(), markdown.size());
    } else if (markdown.starts_with("**")) {
      taken = 2;
    } else {
      taken = markdown.starts_with('\\') && markdown.size() > 1 ? 2 : 1;
      plain += markdown[taken - 1];
    }
    markdown.remove_prefix(taken);
  }
  return plain;
}

}  // namespace warpsmith::ide
