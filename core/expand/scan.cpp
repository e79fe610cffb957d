#include "core/expand/scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/strings.hpp"
#include "core/syntax/pieces.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;

size_t before_blanks(std::string_view text, size_t position) {
  while (position > 0 && (text[position - 1] == ' ' || text[position - 1] == '\t')) --position;
  return position;
}

}  // namespace

std::string_view with_index(std::string_view word, std::string_view rest) {
  if (!rest.starts_with('[')) return word;
  rest.remove_prefix(1);
  const size_t digits = take_digits(rest).size();
  return digits > 0 && rest.starts_with(']') ? std::string_view(word.data(), word.size() + digits + 2) : word;
}

std::string_view without_comment(std::string_view line) {
  return line.substr(0, std::min(line.find('#'), line.find("//")));
}

bool starts_scaled(std::string_view word, std::string_view rest) {
  return rest.starts_with('<') && !take_digits(word).empty() && (word == "x" || word == "X");
}

size_t find_tag(std::string_view text, std::string_view tag, size_t from) {
  for (size_t found = text.find(tag, from); found != npos; found = text.find(tag, found + 1)) {
    const std::string_view before = text.substr(0, before_blanks(text, found));
    if (before.empty() || before.back() == '\n' || before == "\xEF\xBB\xBF") return found;
  }
  return npos;
}

Range with_line_end(std::string_view text, Range tag) {
  const std::string_view rest = text.substr(tag.end);
  const uint32_t line_end = rest.starts_with("\r\n") ? 2 : rest.starts_with('\n');
  return {static_cast<uint32_t>(before_blanks(text, tag.begin)), tag.end + line_end};
}

std::vector<TaggedBlock> find_blocks(Workspace& workspace, std::string_view name, bool numbered) {
  const std::string_view text = workspace.text();
  const std::string opening = fmt::format("<{}", name);
  std::vector<TaggedBlock> blocks;
  for (size_t from = 0; (from = find_tag(text, opening, from)) != npos;) {
    std::string_view rest = text.substr(from + opening.size());
    const std::string closing = fmt::format("</{}{}>", name, numbered ? take_digits(rest) : "");
    if (!rest.starts_with('>')) {
      ++from;
      continue;
    }
    const Range tag = range_of(text, text.substr(from, closing.size() - 1));
    const uint32_t begin = with_line_end(text, tag).begin;
    const size_t close = find_tag(text, closing, tag.end);
    if (close == npos) {
      workspace.give_up("unclosed-block", workspace.map().origin(tag).location,
                        fmt::format("no later line starts with {}", closing));
      blocks.push_back({{begin, static_cast<uint32_t>(text.size())}, tag, {tag.end, tag.end}, false});
      break;
    }
    const Range end = with_line_end(text, range_of(text, text.substr(close, closing.size())));
    blocks.push_back({{begin, end.end}, tag, {tag.end, end.begin}});
    from = end.end;
  }
  return blocks;
}

std::vector<std::string_view> statement_lines(std::string_view text, const TaggedBlock& block) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = text.substr(block.body.begin, block.body.size()); !rest.empty();) {
    const std::string_view line = trim(without_comment(take_until(rest, '\n')));
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

bool opens_inline_perl(std::string_view text, size_t position) {
  const std::string_view near = text.substr(position + 1, 80);
  if (!near.starts_with('+') && !near.starts_with('-')) return false;
  const size_t first = near.find_first_not_of(' ', 1);
  if (first == npos) return true;
  const bool is_tight = first == 1 && (is_word_character(near[1]) || near[1] == '-');
  if (!is_tight && !is_digit(near[first])) return true;
  const size_t stop = near.find_first_of("]$[({\n");
  return stop == npos || near[stop] != ']' || near[stop - 1] == near[0];
}

KernelFinder::KernelFinder(std::string_view text) : ranges_(1) {
  for (const Piece& piece : cut_pieces(text)) {
    (piece.starts_kernel ? ranges_.emplace_back() : ranges_[0]) = piece.range;
  }
}

size_t KernelFinder::at(uint32_t position) const {
  return std::ranges::upper_bound(ranges_, position, {}, &Range::begin) - ranges_.begin() - 1;
}

}  // namespace warpsmith
