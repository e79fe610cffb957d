// Lines of a text. A line ends with LF or CRLF.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

class LineIndex {
 public:
  explicit LineIndex(std::string_view text);
  // Of the old one's text with that edit.
  LineIndex(const LineIndex& old, Range removed, std::string_view added);

  // Lines count from 0. A text has one more line than it has line ends.
  uint32_t line_count() const { return static_cast<uint32_t>(starts_.size()); }
  uint32_t line_of(uint32_t position) const;
  // The same, and quicker if it is `near` or just after that.
  uint32_t line_of(uint32_t position, uint32_t near) const;
  uint32_t line_start(uint32_t line) const { return starts_[line]; }

 private:
  std::vector<uint32_t> starts_;
};

// The line that holds `position`, without its line end.
Range line_around(std::string_view text, uint32_t position);
// The start of the line after it, or the end of the text.
uint32_t next_line_start(std::string_view text, uint32_t position);
// "\r\n" or "\n", whichever that line has.
std::string_view line_end_at(std::string_view text, uint32_t position);
uint32_t count_line_ends(std::string_view text);

inline std::string_view slice(std::string_view text, Range range) {
  return text.substr(range.begin, range.size());
}
// The edits must not overlap. Those that start at one position keep their order.
std::string apply_edits(std::string_view text, std::vector<TextEdit> edits);

}  // namespace warpsmith
