// Finds out which lines need a scoreboard, and sets one on each.
#pragma once

#include <span>

#include "core/analysis/hazards.hpp"
#include "core/schedule/controls.hpp"

namespace warpsmith {

// Sets a scoreboard on each line that lacks one in `hazards` and may get one. Returns whether anything
// changed. `steps` are the kernel's.
bool set_scoreboards(Kernel& kernel, const Steps& steps, std::span<const Editability> editability,
                     std::span<const Hazard> hazards);

}  // namespace warpsmith
