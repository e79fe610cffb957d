// Register allocation: numbers for the names of `~` pools, and for names that have no numbers at all.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/schedule/interference.hpp"

namespace warpsmith {

struct Allocation {
  std::vector<std::optional<uint8_t>> numbers;  // by variable; none for an unused one outside any pool
  // The variables that had to take a register which holds another live value, with that other location.
  std::vector<std::pair<uint32_t, Location>> overlaps;
  int limit = 0;            // names outside any pool lie below this
  std::string limit_cause;  // as in RegisterBudget
  RegisterFile file = RegisterFile::general;
  // Set if there are so many values that nothing was tried: the instruction that writes one too many.
  std::optional<uint32_t> hopeless_at;
};

// The kernel is encoded, with any register standing in for each name that has no number. It numbers the
// variables of one file, within the launch bounds. If they have `former` numbers, it costs no more than those
// do, and keeps their occupancy.
Allocation allocate_registers(const KernelAnalysis& analysis, AllocationOptions options);

// The files that get their numbers before anything else happens, so that no other pass meets such a variable.
inline constexpr std::array small_files{RegisterFile::predicate, RegisterFile::uniform_predicate,
                                        RegisterFile::uniform};
bool needs_numbers(const Kernel& kernel, RegisterFile file);

// Gives the variables of its file their numbers. write_numbers() passes them on to the instructions.
void apply(const Allocation& allocation, Kernel& kernel);

}  // namespace warpsmith
