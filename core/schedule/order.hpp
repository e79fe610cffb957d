// The list scheduler: gives the instructions of each schedule block their order and their stalls.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;

// The kernel is encoded; named registers need no numbers. Stalls cover the latencies that are seen from the
// block, as far as one stall can. Waits and scoreboards are left as they are. Returns, for each place, the
// index that its instruction had before. A cancellation comes before any instruction has moved.
std::vector<uint32_t> schedule_blocks(Kernel& kernel, std::string* trace, KernelMemo* memo);

}  // namespace warpsmith
