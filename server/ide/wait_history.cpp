#include "server/ide/wait_history.hpp"

#include "core/machine/timing.hpp"

namespace warpsmith::ide {
namespace {

// More than any DEPBAR can count.
constexpr int any_number = 64;

// A walk that is about to look at the instruction before `end`.
struct Walk {
  uint32_t block = 0;
  uint32_t end = 0;
  int to_skip = 0;           // the setters that the wait still lets go on
  int pending = any_number;  // the setters that earlier waits may have left running

  friend auto operator<=>(const Walk&, const Walk&) = default;
};

// How many operations may go on past the instruction. Empty if it does not wait for the scoreboard.
std::optional<int> left_by(const KernelAnalysis& analysis, uint32_t index, int scoreboard) {
  const ScoreboardWaits waits = scoreboard_waits(analysis.kernel().arch, analysis[index]);
  if (((waits.mask >> scoreboard) & 1) != 0) return 0;
  return waits.counted == scoreboard ? std::optional<int>(waits.remaining) : std::nullopt;
}

}  // namespace

WaitHistory wait_history(const KernelAnalysis& analysis, uint32_t waiter, int scoreboard) {
  const FlowGraph& flow = analysis.flow();
  WaitHistory history;
  std::vector<Walk> open{{flow.block_of[waiter], waiter, left_by(analysis, waiter, scoreboard).value_or(0)}};
  std::set<Walk> seen;
  while (!open.empty()) {
    Walk walk = open.back();
    open.pop_back();
    const Block& block = flow.blocks[walk.block];
    for (uint32_t index = walk.end; walk.pending > 0 && index-- > block.begin;) {
      const Control control = analysis[index].control;
      if (control.read_scoreboard == scoreboard || control.write_scoreboard == scoreboard) {
        (walk.to_skip > 0 ? history.left_running : history.awaited).insert(index);
        walk.to_skip = std::max(walk.to_skip - 1, 0);
        if (walk.pending != any_number) --walk.pending;
      }
      const std::optional<int> left = left_by(analysis, index, scoreboard);
      if (left) walk.pending = std::min(walk.pending, *left);
      if (left == 0) history.earlier_waits.insert(index);
    }
    if (walk.pending == 0) continue;
    for (const Edge edge : block.predecessors) {
      const Walk next{edge.block, flow.blocks[edge.block].end, walk.to_skip, walk.pending};
      if (seen.insert(next).second) open.push_back(next);
    }
  }
  return history;
}

bool is_awaited(const KernelAnalysis& analysis, const ScoreboardLink& link) {
  return wait_history(analysis, link.waiter, link.scoreboard).awaited.contains(link.setter);
}

}  // namespace warpsmith::ide
