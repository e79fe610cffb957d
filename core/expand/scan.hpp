// Finding words, tags and blocks in text that is not yet fit for the parser.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "core/expand/workspace.hpp"

namespace warpsmith {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// Where `part`, a view into `text`, lies in it.
inline Range range_of(std::string_view text, std::string_view part) {
  const auto begin = static_cast<uint32_t>(part.data() - text.data());
  return {begin, static_cast<uint32_t>(begin + part.size())};
}

// These remove what they return from the front of `text`.
std::string_view take_while(std::string_view& text, auto wanted) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, wanted));
  text.remove_prefix(taken.size());
  return taken;
}
inline std::string_view take_digits(std::string_view& text) {
  return take_while(text, [](char c) { return is_digit(c); });
}
inline std::string_view take_word(std::string_view& text) {
  return take_while(text, [](char c) { return is_word_character(c); });
}
// Passes over other characters first. Empty at the end.
inline std::string_view take_next_word(std::string_view& text) {
  take_while(text, [](char c) { return !is_word_character(c); });
  return take_word(text);
}
// `word`, with the `[digits]` that may follow it in `rest`: the shape of a constant's name.
std::string_view with_index(std::string_view word, std::string_view rest);
// Up to `#` or `//`.
std::string_view without_comment(std::string_view line);
// Whether `word` is the "4x" of a `4x<…>` that goes on in `rest`.
bool starts_scaled(std::string_view word, std::string_view rest);

// The next place from `from` where `tag` is the first non-blank text of a line, or npos.
size_t find_tag(std::string_view text, std::string_view tag, size_t from);
// A tag together with the blanks before it and a line end right after it.
Range with_line_end(std::string_view text, Range tag);

struct TaggedBlock {
  Range whole;  // with the line end after the closing tag
  Range tag;    // the opening one
  Range body;
  bool closed = true;  // if not, it has been reported, and runs to the end of the text
};

// The blocks `<NAME>` … `</NAME>` of the present text; if `numbered`, `<NAME1>` … `</NAME1>` too.
std::vector<TaggedBlock> find_blocks(Workspace& workspace, std::string_view name, bool numbered = false);
// The lines of a block's body that hold more than a comment, trimmed and without it.
std::vector<std::string_view> statement_lines(std::string_view text, const TaggedBlock& block);

// Whether `[+` or `[-` at this place opens Perl, rather than an address such as `[-0x8]`.
bool opens_inline_perl(std::string_view text, size_t position);

// Tells which kernel of a text a place belongs to: 0 before the first kernel line, then 1, 2 and so on.
class KernelFinder {
 public:
  explicit KernelFinder(std::string_view text);

  size_t count() const { return ranges_.size(); }
  size_t at(uint32_t position) const;
  Range range(size_t kernel) const { return ranges_[kernel]; }

 private:
  std::vector<Range> ranges_;
};

}  // namespace warpsmith
