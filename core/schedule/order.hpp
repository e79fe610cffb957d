// The list scheduler: gives the instructions of each schedule block their order and their stalls.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// What schedule_blocks() changed.
struct Reordering {
  std::vector<uint32_t> order;    // for each place, the index that its instruction had before
  std::vector<Control> controls;  // as they were, by former index
};

// The kernel is encoded; named registers need no numbers. Stalls cover the latencies that are seen from the
// block, as far as one stall can. Waits and scoreboards are left as they are.
Reordering schedule_blocks(Kernel& kernel, std::string* trace);
void undo(Kernel& kernel, const Reordering& reordering);

}  // namespace warpsmith
