// Which scoreboards may be set where, and by which instructions.
#include <algorithm>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

bool starts_in_callers_state(const Steps& steps, uint32_t block) {
  return block == 0 ? is_function(steps.kernel) : steps.flow.blocks[block].predecessors.empty();
}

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

void link_scoreboard(const Steps& steps, uint8_t scoreboard, std::vector<ScoreboardLink>& links) {
  // Keeps the work linear where a scoreboard is set again and again and never drained.
  constexpr size_t most_setters = 64;
  const auto scan = [&](const Block& block, std::vector<uint32_t>& setters, bool report) {
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Step& step = steps[index];
      if (report && ((step.awaited() >> scoreboard) & 1) != 0) {
        for (const uint32_t setter : setters) links.push_back({setter, index, scoreboard});
      }
      if (((step.waits.mask >> scoreboard) & 1) != 0) setters.clear();
      if (((step.sets() >> scoreboard) & 1) == 0 || std::ranges::find(setters, index) != setters.end())
        continue;
      if (setters.size() == most_setters) setters.erase(setters.begin());
      setters.push_back(index);
    }
  };
  std::vector<std::vector<uint32_t>> before(steps.flow.blocks.size());
  std::vector<uint32_t> setters;
  sweep_until_settled(steps.flow, [&](uint32_t number, auto again) {
    scan(steps.flow.blocks[number], setters = before[number], false);
    for (const Edge edge : steps.flow.blocks[number].successors) {
      std::vector<uint32_t>& next = before[edge.block];
      for (const uint32_t setter : setters) {
        if (next.size() == most_setters || std::ranges::find(next, setter) != next.end()) continue;
        next.push_back(setter);
        again(edge.block);
      }
    }
  });
  for (const uint32_t number : steps.flow.order) scan(steps.flow.blocks[number], before[number], true);
}

}  // namespace

void trace_scoreboards(const Steps& steps, HazardOptions options, Hazards& out) {
  find_busy_scoreboards(steps, out);
  if (!options.links) return;
  for (uint8_t scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard)
    link_scoreboard(steps, scoreboard, out.links);
  std::ranges::sort(out.links, {}, [](ScoreboardLink link) {
    return std::tuple(link.waiter, link.scoreboard, link.setter);
  });
}

}  // namespace warpsmith
