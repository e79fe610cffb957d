#include "core/analysis/hazards/close_pairs.hpp"
#include "core/analysis/hazards/implied_delays.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

class StallChecker {
 public:
  StallChecker(const Steps& steps, HazardOptions options, Hazards& out)
      : steps_(steps), table_(LatencyTable::of(steps.kernel.arch)), options_(options), out_(out) {
    // The horizon of this kernel's own instructions: the table's is that of the slowest matrix instruction.
    uint64_t groups = 0;
    for (size_t i = 0; i < steps.size(); ++i) groups |= uint64_t{1} << steps[i].traits->group_id;
    for (; groups != 0; groups &= groups - 1)
      horizon = std::max(horizon, table_.group_reach(std::countr_zero(groups)));
  }

  int horizon = 1;
  int reach(const Touch& touch) const { return table_.reach(touch.file, touch.port, touch.write); }

  void enter(uint32_t index) {
    const Block& block = steps_.flow.blocks[steps_.flow.block_of[index]];
    if (index == block.begin) roomy_.clear();
    block_begin_ = block.begin;
    const Step& step = steps_[index];
    const int least =
        std::max<int>({scoreboard_latency, step.traits->minimum_stall, step.traits->issue_interval});
    if (options_.hazards_only || step.stall <= least || step.stall != step.control.stall) return;
    // These may wait for state that no register shows.
    if (step.traits->effect >= Effect::fence) return;
    out_.slack[index].spare_stall = step.stall - least;
    roomy_.push_back(index);
  }

  void pair(const Touch& first, const Touch& second) {
    const Dependence dependence = dependence_of(first.write, second.write);
    const Latency latency = table_.find(first.file, dependence, first.port, second.port);
    const int given = second.time - first.time;
    limit_slack(first, second.instruction, given - latency.safe);
    if (given >= (options_.safe_latencies ? latency.safe : latency.likely)) return;
    if (!options_.safe_latencies && first.time >= 0 &&
        distance_with_waits(steps_, first.instruction, second.instruction) >= latency.likely) {
      return;
    }
    const bool certain = options_.safe_latencies || !is_doubtful(first, second, latency.required);
    out_.hazards.push_back(
        {.kind = HazardKind::stall_too_short,
         .dependence = dependence,
         .producer = first.instruction,
         .consumer = second.instruction,
         .reg = register_at(first.location),
         .producer_operand = first.operand,
         .consumer_operand = second.operand,
         .needed = options_.safe_latencies ? latency.safe : latency.likely,
         .given = static_cast<uint8_t>(given),
         .previous = second.instruction == block_begin_ ? first.via : second.instruction - 1,
         .certain = certain,
         .origin = latency.origin});
  }

  void leave(const Touch& first, int age) { limit_slack(first, UINT32_MAX, age - reach(first)); }

 private:
  bool is_doubtful(const Touch& first, const Touch& second, int required) const {
    if (second.time - first.time >= required || first.guessed) return true;
    // ptxas counts on a wait for something issued earlier: before sm_70 anywhere, and later for a result that
    // a guarded instruction overwrites.
    if (first.time < 0 || (!chip(steps_.kernel.arch).dual_issue && !is_overwritten_between(first, second)))
      return false;
    return likely_distance(steps_, first.instruction, second.instruction) >= required;
  }

  bool is_overwritten_between(const Touch& first, const Touch& second) const {
    for (uint32_t index = first.instruction + 1; index < second.instruction; ++index) {
      for (const Access& access : steps_.accesses(index)) {
        const Location at = location_of(access.first);
        if (access.write && at <= first.location && first.location < at + access.count) return true;
      }
    }
    return false;
  }

  // The stalls from `first` up to `end` can each lose no more than `room`.
  void limit_slack(const Touch& first, uint32_t end, int room) {
    if (room >= Control::max_stall) return;
    const uint32_t begin = first.time < 0 ? 0 : first.instruction;
    for (size_t i = roomy_.size(); i-- > 0;) {
      if (roomy_[i] < begin) break;
      if (roomy_[i] >= end) continue;
      uint8_t& spare = out_.slack[roomy_[i]].spare_stall;
      spare = std::clamp<int>(room, 0, spare);
      if (spare == 0) roomy_.erase(roomy_.begin() + i);
    }
  }

  const Steps& steps_;
  const LatencyTable& table_;
  HazardOptions options_;
  Hazards& out_;
  uint32_t block_begin_ = 0;
  std::vector<uint32_t> roomy_;  // the instructions of this block that have stall to spare so far
};

}  // namespace

void find_short_stalls(const Steps& steps, HazardOptions options, Hazards& out) {
  StallChecker checker(steps, options, out);
  ClosePairs(steps, checker).run();
}

}  // namespace warpsmith
