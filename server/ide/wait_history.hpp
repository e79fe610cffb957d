// What a wait for one scoreboard really waits for, found by walking back from it along every path.
#pragma once

#include <set>

#include "core/analysis/hazards.hpp"
#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith::ide {

// Instructions are named by their index.
struct WaitHistory {
  std::set<uint32_t> awaited;
  std::set<uint32_t> left_running;   // the latest ones, which a DEPBAR's count lets go on
  std::set<uint32_t> earlier_waits;  // that have already drained the scoreboard
};

WaitHistory wait_history(const KernelAnalysis& analysis, uint32_t waiter, int scoreboard);
// False if the waiter is a DEPBAR that leaves the setter running, or comes after one that has awaited it.
bool is_awaited(const KernelAnalysis& analysis, const ScoreboardLink& link);

}  // namespace warpsmith::ide
