// Where two versions of a text differ.
#pragma once

#include <string_view>

#include "core/base/range.hpp"

namespace warpsmith {

// Whole lines of the old text, and those that have taken their place.
struct LineChange {
  Range before;
  Range after;

  uint32_t growth() const { return after.end - before.end; }  // wraps around
  // Takes a range of the old text to the new. Neither of its ends may lie within the change.
  void move(Range& range) const {
    for (uint32_t* end : {&range.begin, &range.end}) *end += *end >= before.end ? growth() : 0;
  }
};

// From the first line that differs to the last.
LineChange changed_lines(std::string_view before, std::string_view after);
// With up to `count` more lines on each side.
LineChange with_lines_around(LineChange change, std::string_view after, int count);

}  // namespace warpsmith
