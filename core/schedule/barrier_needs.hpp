// Finds out which lines need a barrier, and sets one on each.
#pragma once

#include <span>

#include "core/analysis/hazards.hpp"
#include "core/schedule/controls.hpp"

namespace warpsmith {

// Sets a barrier on each line that lacks one in `hazards` and may get one. Returns whether anything changed.
bool set_barriers(Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                  std::span<const Freedom> freedom, std::span<const Hazard> hazards);

}  // namespace warpsmith
