// From the instruction on which a warp was sampled to the one that it was waiting for.
#pragma once

#include "core/views/profile.hpp"

namespace warpsmith {

// Fills in `traced`, and moves those samples to their cause's `caused`. Waits for a scoreboard, a barrier and
// a memory fence are traced. For any other reason, such as a full queue, the instruction itself is the cause.
void trace_stalls(const KernelAnalysis& analysis, std::vector<InstructionProfile>& instructions);

}  // namespace warpsmith
