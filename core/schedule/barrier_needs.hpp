// Finds out which lines need a barrier, and sets one on each.
#pragma once

#include <span>

#include "core/analysis/hazards.hpp"
#include "core/schedule/controls.hpp"

namespace warpsmith {

// Sets a barrier on each line that lacks one in `hazards` and may get one. With `first`, also on the lines
// with no control code whose effect is not on a register. Returns whether anything changed.
bool set_barriers(Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                  std::span<const Freedom> freedom, std::span<const Hazard> hazards, bool first);

// The barrier that counts groups of asynchronous copies: the lowest that a DEPBAR names.
uint8_t commit_barrier(const Kernel& kernel);

}  // namespace warpsmith
