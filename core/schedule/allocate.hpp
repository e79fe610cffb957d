// Register allocation: numbers for the names of `~` pools, and for names that have no numbers at all.
#pragma once

#include <optional>
#include <vector>

#include "core/schedule/interference.hpp"

namespace warpsmith {

struct Allocation {
  std::vector<std::optional<uint8_t>> numbers;  // by variable; none for an unused one outside any pool
  // The variables that had to take a register which holds another live value, with that other location.
  std::vector<std::pair<uint32_t, Location>> overlaps;
  int limit = 0;  // names outside any pool lie below this
};

// The kernel is encoded, with any register standing in for each name that has no number.
Allocation allocate_registers(const Kernel& kernel, AllocationOptions options);

// Writes the numbers into the variables and into the terms that name them.
void apply(const Allocation& allocation, Kernel& kernel);

}  // namespace warpsmith
