// What NVIDIA's compiler does with control codes for reasons that no register shows: memory ordering, counted
// groups and calls. Lines with no control code get the same.
#pragma once

#include <vector>

#include "core/analysis/hazards.hpp"

namespace warpsmith {

// The least stall, with time for a synchronising instruction to take effect.
int settling_stall(Arch arch, const Instruction& instruction);
// The least stall that keeps a BSSY far enough from the next branch; 0 for any other instruction.
int time_before_branch(const Kernel& kernel, size_t index);
// Whether it gets a stall of 0, which from sm_70 lets the warp's pipeline run empty.
bool drains(Arch arch, const Instruction& instruction);

// Sets the scoreboards that DEPBAR counts, and the waits on entering and leaving a function.
void apply_conventions(Kernel& kernel, const FlowGraph& flow);
// The scoreboards and waits that are still missing, in the form of hazards. Those for calls come only with
// `for_calls`, since most are not needed once the registers have been seen to.
std::vector<Hazard> unmet_conventions(const Kernel& kernel, const AccessTable& accesses,
                                      const FlowGraph& flow, bool for_calls);

// The scoreboards that a DEPBAR names, as a mask, and the one of them that counts groups of copies.
uint8_t counted_scoreboards(const Kernel& kernel);
uint8_t commit_scoreboard(const Kernel& kernel);

}  // namespace warpsmith
