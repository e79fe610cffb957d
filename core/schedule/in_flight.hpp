// For how long an access of variable latency keeps its registers busy. This guides choices of order and of
// registers; whether the result is safe is for find_hazards() to say.
#pragma once

#include <vector>

#include "core/analysis/flow.hpp"

namespace warpsmith {

struct Flight {
  std::vector<InstructionSpan> busy;  // may issue while the access is unfinished
  std::vector<uint32_t> waiters;      // wait for a scoreboard that covers it
};

// Follows the results, or else the sources, of the instruction number `index` along every path, for a limited
// distance. If its control code is missing, the typical latency stands in for the wait.
Flight follow_flight(const Kernel& kernel, const FlowGraph& flow, uint32_t index, bool results);

}  // namespace warpsmith
