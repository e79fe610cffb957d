// The first column of the timing data: "90", "50-62" or "70-".
#pragma once

#include <charconv>
#include <string_view>

#include "core/isa/arch.hpp"

namespace warpsmith {

// The number that `text` starts with, or 0.
inline int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

inline bool in_chip_range(Arch arch, std::string_view range) {
  const size_t dash = range.find('-');
  if (dash == std::string_view::npos) return arch.sm == leading_number(range);
  return arch.sm >= leading_number(range) &&
         (dash + 1 == range.size() || arch.sm <= leading_number(range.substr(dash + 1)));
}

}  // namespace warpsmith
