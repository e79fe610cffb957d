// For how long an access of variable latency keeps its registers busy. This guides choices of order and of
// registers; whether the result is safe is for find_hazards() to say.
#pragma once

#include <vector>

#include "core/analysis/flow.hpp"

namespace warpsmith {

struct Flight {
  std::vector<InstructionSpan> busy;  // may issue while the access is unfinished
  std::vector<uint32_t> waiters;      // wait for a barrier that covers it
};

// Follows the results, or else the sources, of the instruction number `index` along every path, for a limited
// distance. If its control code is missing, the typical latency stands in for the wait.
Flight follow_flight(const Kernel& kernel, const FlowGraph& flow, uint32_t index, bool results);

constexpr uint8_t every_barrier = (1U << Control::barrier_count) - 1;
// The barrier as a wait mask.
inline uint8_t barrier_bit(uint8_t barrier) { return barrier < Control::barrier_count ? 1U << barrier : 0; }
inline uint8_t barriers_set(Control control) {
  return barrier_bit(control.write_barrier) | barrier_bit(control.read_barrier);
}

}  // namespace warpsmith
