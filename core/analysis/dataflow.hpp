// The orders in which forward analyses visit the code.
#pragma once

#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"

namespace warpsmith {

// Takes the regions of the code in turn. Calls `visit(block, again)` for each block of one in reverse
// postorder, and then, sweep after sweep, for each that was handed to `again` since its last visit. Then
// calls `settled(block)` for each, so that the analysis can drop its state.
template <class Visit, class Settled>
void sweep_until_settled(const FlowGraph& flow, Visit visit, Settled settled) {
  std::vector<uint64_t> due((flow.order.size() + 63) / 64);
  // Those before `next` wait for the next sweep, which starts at the first of them.
  size_t end = 0, next = 0, ahead = 0, behind = 0, first_behind = SIZE_MAX;
  const auto again = [&](uint32_t block) {
    const uint32_t at = flow.place_of[block];
    if (at >= end || ((due[at / 64] >> (at % 64)) & 1) != 0) return;
    due[at / 64] |= uint64_t{1} << (at % 64);
    ++(at < next ? behind : ahead);
    if (at < next) first_behind = std::min<size_t>(first_behind, at);
  };
  for (const uint32_t region_end : flow.region_ends) {
    next = std::exchange(end, region_end);
    const std::span<const uint32_t> region = std::span(flow.order).subspan(next, end - next);
    std::ranges::for_each(region, again);
    while (ahead + behind != 0) {
      if (ahead == 0) {
        ahead = std::exchange(behind, 0);
        next = std::exchange(first_behind, SIZE_MAX);
      }
      while (due[next / 64] >> (next % 64) == 0) next = next / 64 * 64 + 64;
      next += std::countr_zero(due[next / 64] >> (next % 64));
      due[next / 64] &= ~(uint64_t{1} << (next % 64));
      --ahead;
      throw_if_cancelled();
      visit(flow.order[next++], again);
    }
    std::ranges::for_each(region, settled);
  }
}

template <class Visit>
void sweep_until_settled(const FlowGraph& flow, Visit visit) {
  sweep_until_settled(flow, visit, [](uint32_t) {});
}

// Calls `goes_on(index)` for the instructions that can follow `start`. A path ends where it returns false. To
// keep the time linear, no block is entered twice, and the walk ends after some thousands of instructions.
template <class GoesOn>
void walk_forward(const FlowGraph& flow, uint32_t start, GoesOn goes_on) {
  std::set<uint32_t> entered;
  std::vector<uint32_t> due;
  uint32_t number = flow.block_of[start], index = start + 1;
  for (int budget = 4096; budget > 0; index = flow.blocks[number].begin) {
    const Block& block = flow.blocks[number];
    while (index < block.end && budget-- > 0 && goes_on(index)) ++index;
    for (const Edge edge : block.successors) {
      if (index == block.end && entered.insert(edge.block).second) due.push_back(edge.block);
    }
    if (due.empty()) return;
    number = due.back();
    due.pop_back();
  }
}

}  // namespace warpsmith
