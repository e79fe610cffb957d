// The order in which a forward dataflow analysis visits blocks until nothing changes.
#pragma once

#include <bit>

#include "core/analysis/flow.hpp"

namespace warpsmith {

// Calls `visit(block, again)` for every reachable block in reverse postorder, and then, sweep after sweep,
// for each block that was handed to `again` since its last visit.
template <class Visit>
void sweep_until_settled(const FlowGraph& flow, Visit visit) {
  std::vector<uint32_t> position(flow.blocks.size(), UINT32_MAX);
  std::vector<uint64_t> due((flow.order.size() + 63) / 64);
  size_t count = 0;
  const auto again = [&](uint32_t block) {
    const uint32_t at = position[block];
    if (at == UINT32_MAX || ((due[at / 64] >> (at % 64)) & 1) != 0) return;
    due[at / 64] |= uint64_t{1} << (at % 64);
    ++count;
  };
  for (uint32_t at = 0; at < flow.order.size(); ++at) {
    position[flow.order[at]] = at;
    again(flow.order[at]);
  }
  for (size_t word = 0; count != 0; word = (word + 1) % due.size()) {
    for (uint64_t ahead = ~uint64_t{0}; (due[word] & ahead) != 0;) {
      const int bit = std::countr_zero(due[word] & ahead);
      ahead = ~uint64_t{1} << bit;
      due[word] &= ~(uint64_t{1} << bit);
      --count;
      visit(flow.order[word * 64 + bit], again);
    }
  }
}

}  // namespace warpsmith
