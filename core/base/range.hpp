// Places in a text, and changes to it. Positions are UTF-8 byte offsets.
#pragma once

#include <cstdint>
#include <string>

namespace warpsmith {

// The half-open span [begin, end), of a text or a list. Whatever was decoded from a binary has the default
// range.
struct Range {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool empty() const { return begin == end; }
  uint32_t size() const { return end - begin; }
  bool contains(uint32_t position) const { return begin <= position && position < end; }
  friend bool operator==(Range, Range) = default;
};

struct TextEdit {
  Range range;
  std::string text;
};

}  // namespace warpsmith
