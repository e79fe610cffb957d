// Finds out which lines need a scoreboard, and sets one on each.
#pragma once

#include <span>

#include "core/analysis/hazards.hpp"
#include "core/schedule/controls.hpp"

namespace warpsmith {

// From this many instructions on, rounds are worth saving.
constexpr size_t long_kernel = 4096;

// How far the number of rounds counts for more than the best scoreboards.
enum class Thrift : uint8_t {
  none,  // a line with no control code gets a scoreboard of its own, even where a later one would cover it
  some,
  most,  // a line's scoreboard goes to all like it that have none: in a pile, the analysis names only a few
};

// Sets a scoreboard on each line that lacks one in `hazards` and may get one, in the kernel and in its
// `steps`. Returns whether there was any.
bool set_scoreboards(Kernel& kernel, Steps& steps, std::span<const Editability> editability,
                     std::span<const Hazard> hazards, Thrift thrift);

}  // namespace warpsmith
