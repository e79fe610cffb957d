// Tables whose first column names chips: "90", "50-62" or "70-".
#pragma once

#include <charconv>
#include <string_view>
#include <vector>

#include "core/base/strings.hpp"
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

// The rows that hold for this chip, without their first column.
inline std::vector<std::string_view> rows_for(Arch arch, std::string_view table) {
  std::vector<std::string_view> rows;
  while (!table.empty()) {
    std::string_view row = take_until(table, '\n');
    if (!row.empty() && row[0] != '#' && in_chip_range(arch, take_until(row, ' '))) rows.push_back(row);
  }
  return rows;
}

}  // namespace warpsmith
