// Where the lanes of a warp may be on different paths. Liveness follows one thread, so it misses what the
// others still need: the uniform registers that they share, and the registers that a shuffle reads from them.
#pragma once

#include <vector>

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

constexpr bool is_shared_by_warp(RegisterFile file) {
  return file == RegisterFile::uniform || file == RegisterFile::uniform_predicate;
}

// By block: whether a branch that may divide the warp can come before it. Nothing obliges the lanes to meet
// again, and they may take turns anywhere.
std::vector<bool> blocks_after_split(const AccessTable& accesses, const FlowGraph& flow);

// The blocks between a branch that may divide the warp and the first block that all its paths reach.
struct ShuffleRegion {
  struct Read {
    uint32_t instruction = 0;
    Location location = 0;
  };
  std::vector<uint32_t> blocks;
  std::vector<Read> reads;  // of other lanes' registers; never empty
};
// Only the outermost, and only those with a shuffle.
std::vector<ShuffleRegion> shuffle_regions(const Kernel& kernel, const AccessTable& accesses,
                                           const FlowGraph& flow);

}  // namespace warpsmith
