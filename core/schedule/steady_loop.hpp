// What an order costs when its block is the body of a loop, so that each iteration waits for the one before.
#pragma once

#include <span>

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

// The instructions of the loop that is one basic block and holds that span, or an empty span.
InstructionSpan simple_loop_around(const FlowGraph& flow, InstructionSpan span);

// The cycles of one iteration once the loop runs steadily, before it has control codes. `body` is the indexes
// of its instructions in the order to try.
int steady_cycles(const Kernel& kernel, const AccessTable& accesses, std::span<const uint32_t> body);

}  // namespace warpsmith
