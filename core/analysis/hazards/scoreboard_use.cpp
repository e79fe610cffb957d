// Which scoreboards may be set where, and by which instructions.
#include <algorithm>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

bool starts_in_callers_state(const Steps& steps, uint32_t block) {
  return block == 0 ? is_function(steps.kernel) : steps.flow.blocks[block].predecessors.empty();
}

// Walks back from a waiter, on each path as far as the last wait for the same scoreboard.
class SetterFinder {
 public:
  explicit SetterFinder(const Steps& steps)
      : steps_(steps), used_in_(steps.flow.blocks.size()), entered_by_(used_in_.size()) {
    for (uint32_t index = 0; index < steps.size(); ++index) {
      const uint8_t used = steps[index].sets() | (steps[index].waits.mask & all_scoreboards);
      used_in_[steps.flow.block_of[index]] |= used;
      for (unsigned rest = used; rest != 0; rest &= rest - 1) uses_[std::countr_zero(rest)].push_back(index);
    }
  }

  const std::vector<uint32_t>& find(uint32_t waiter, int scoreboard) {
    const FlowGraph& flow = steps_.flow;
    ++walk_;
    setters_.clear();
    due_.clear();
    look(flow.block_of[waiter], waiter, scoreboard);
    const size_t reach = looked_at_ < most_blocks + few_blocks * steps_.size() ? most_blocks : few_blocks;
    for (size_t turn = 0; turn < std::min(due_.size(), reach) && setters_.size() < most_setters; ++turn)
      look(due_[turn], flow.blocks[due_[turn]].end, scoreboard);
    looked_at_ += due_.size();
    std::ranges::sort(setters_);
    setters_.erase(std::ranges::unique(setters_).begin(), setters_.end());
    return setters_;
  }

 private:
  // These keep the work linear where a scoreboard is never drained.
  static constexpr size_t most_setters = 64, most_blocks = 4096;
  // Where very many waits each look far back, the later ones make do with these.
  static constexpr size_t few_blocks = 64;

  void look(uint32_t number, uint32_t end, int scoreboard) {
    const Block& block = steps_.flow.blocks[number];
    if (((used_in_[number] >> scoreboard) & 1) != 0) {
      const std::vector<uint32_t>& uses = uses_[scoreboard];
      for (auto use = std::ranges::lower_bound(uses, end); use != uses.begin() && use[-1] >= block.begin;) {
        --use;
        if (((steps_[*use].sets() >> scoreboard) & 1) != 0) setters_.push_back(*use);
        if (((steps_[*use].waits.mask >> scoreboard) & 1) != 0 || setters_.size() == most_setters) return;
      }
    }
    for (const Edge edge : block.predecessors) {
      if (std::exchange(entered_by_[edge.block], walk_) != walk_) due_.push_back(edge.block);
    }
  }

  const Steps& steps_;
  std::array<std::vector<uint32_t>, Control::scoreboard_count> uses_;  // the lines that set or drain each
  std::vector<uint8_t> used_in_;                                       // by block
  std::vector<uint32_t> entered_by_;                                   // by block: the last walk that did
  uint32_t walk_ = 0;
  size_t looked_at_ = 0;  // blocks, in all walks
  std::vector<uint32_t> due_, setters_;
};

}  // namespace

void find_busy_scoreboards(const Steps& steps, Hazards& out) {
  std::vector<uint8_t> before(steps.flow.blocks.size());
  sweep_until_settled(steps.flow, [&](uint32_t number, auto again) {
    const Block& block = steps.flow.blocks[number];
    uint8_t busy = starts_in_callers_state(steps, number) ? all_scoreboards : before[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Step& step = steps[index];
      out.busy_scoreboards[index] = busy;
      out.slack[index].needless_waits = step.control.wait_mask & ~busy;
      busy = (busy & ~step.waits.mask) | step.sets();
    }
    if (block.calls_outside) busy = all_scoreboards;
    for (const Edge edge : block.successors) {
      if ((busy & ~before[edge.block]) != 0) again(edge.block);
      before[edge.block] |= busy;
    }
  });
}

std::vector<ScoreboardLink> find_scoreboard_links(const Steps& steps) {
  std::vector<ScoreboardLink> links;
  SetterFinder finder(steps);
  for (uint32_t waiter = 0; waiter < steps.size(); ++waiter) {
    for (unsigned rest = steps[waiter].awaited(); rest != 0; rest &= rest - 1) {
      if (!steps.flow.blocks[steps.flow.block_of[waiter]].reachable) break;
      throw_if_cancelled();
      const auto scoreboard = static_cast<uint8_t>(std::countr_zero(rest));
      for (const uint32_t setter : finder.find(waiter, scoreboard))
        links.push_back({setter, waiter, scoreboard});
    }
  }
  return links;
}

}  // namespace warpsmith
