// How many general registers the allocator may use. Counts are those that a cubin records, so they include
// the registers that the hardware keeps.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

struct RegisterBudget {
  int count = 255;
  std::string cause;  // "`.registers 32` leaves"; empty if only the size of the register file limits it
};
// At launch: by `.registers`, the launch bounds and maxreg_count.
RegisterBudget launch_budget(const Kernel& kernel);

// The highest count within launch_budget() that keeps as many warps resident as `count` does, for every block
// size that the kernel allows. It is never below `count`.
int count_at_same_occupancy(const Kernel& kernel, int count);

// The count that holds after each instruction; the lower one where paths meet. Empty without a USETMAXREG.
std::vector<int> resized_budgets(const Kernel& kernel, const FlowGraph& flow);

// Whether the chip's stack register holds the stack pointer. Hand-written kernels may use it like any other.
bool has_stack_pointer(const Kernel& kernel, const FlowGraph& flow);

}  // namespace warpsmith
