// Shares the six scoreboards among the accesses that need one, so that a wait seldom lasts for more than it
// must.
#pragma once

#include <span>
#include <vector>

#include "core/analysis/flow.hpp"

namespace warpsmith {

class Steps;

// The results or the sources of one instruction, and the first instructions to depend on them.
struct ScoreboardUse {
  uint32_t setter = 0;
  bool write = true;
  std::span<uint32_t> waiters;
  uint8_t scoreboard = Control::no_scoreboard;  // if given, it stays
};

// Gives each use that has none a scoreboard out of the mask `allowed`, which is not empty.
void choose_scoreboards(const Steps& steps, uint8_t allowed, std::vector<ScoreboardUse>& uses);

// How often an instruction is taken to run, by the depth of its loop.
inline int frequency(const FlowGraph& flow, uint32_t index) {
  const int loop = flow.blocks[flow.block_of[index]].loop;
  return loop < 0 ? 1 : 1 << 3 * std::min(flow.loops[loop].depth, 3);
}

}  // namespace warpsmith
