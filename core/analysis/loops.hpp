// The second half of build_flow().
#pragma once

#include "core/analysis/flow.hpp"

namespace warpsmith {

// Fills in `order`, `loops` and each block's `loop`, given the edges and the blocks where execution starts.
void order_and_find_loops(FlowGraph& flow, const std::vector<uint32_t>& roots);

}  // namespace warpsmith
