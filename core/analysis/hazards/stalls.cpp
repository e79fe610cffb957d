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
    const int least = std::max<int>(scoreboard_latency, step.traits->issue_interval);
    // The stalls on and just after these may be for state that no register shows.
    if (step.traits->effect >= Effect::fence) settled_from_ = index + longest_ordering;
    if (index < settled_from_ && index + longest_ordering >= settled_from_) return;
    if (options_.hazards_only || step.stall <= least || step.stall != step.control.stall) return;
    out_.slack[index].spare_stall = step.stall - least;
    roomy_.push_back(index);
  }

  void pair(const Touch& first, const Touch& second) {
    const Dependence dependence = dependence_of(first.write, second.write);
    const Latency latency = table_.find(first.file, dependence, first.port, second.port);
    const int given = second.time - first.time;
    limit_slack(first, second.instruction, given - latency.safe);
    if (given >= needed(latency)) return;
    if (!options_.safe_latencies && is_delayed(steps_, first.instruction, second.instruction, latency.likely))
      return;
    Hazard& hazard = add(first, second.instruction, latency, given);
    hazard.dependence = dependence;
    hazard.consumer_operand = second.operand;
    if (steps_[second.instruction].traits->async == AsyncRole::warpgroup_arrive)
      hazard.subject = HazardSubject::arrival;
    if (!options_.safe_latencies) hazard.certainty = certainty(first, second, latency);
  }

  // Other code may use a result at once, in any instruction.
  void boundary(const Touch& first, uint32_t index, int age) {
    const Step& step = steps_[index];
    limit_slack(first, index, age - reach(first));
    if (step.traits->flow == FlowKind::next) return check_resize(first, index, age);
    if (!first.write) return;
    Latency latency = table_.find(first.file, Dependence::read_after_write, first.port, plain_reader_);
    latency.safe = std::max(
        latency.safe, static_cast<uint8_t>(std::min(reach(first), latency.safe + Control::max_stall / 2)));
    if (first.file != RegisterFile::general) latency.likely = latency.required = 0;
    const int jump = options_.safe_latencies ? quickest_jump : chip(steps_.kernel.arch).jump_cycles;
    const int given = age + std::max<int>(step.stall, jump);
    if (given >= needed(latency)) return;
    Hazard& hazard = add(first, index, latency, given);
    hazard.subject = HazardSubject::boundary;
    if (!options_.safe_latencies && given >= latency.required) hazard.certainty = Certainty::unconfirmed;
  }

  void leave(const Touch& first, int age) { limit_slack(first, UINT32_MAX, age - reach(first)); }

 private:
  // A result must have landed before its register may go to another warp.
  void check_resize(const Touch& first, uint32_t index, int age) {
    const Latency latency{0, 0, cycles_before_resize, Origin::published};
    if (age < needed(latency)) add(first, index, latency, age).subject = HazardSubject::boundary;
  }

  int needed(Latency latency) const { return options_.safe_latencies ? latency.safe : latency.likely; }

  Hazard& add(const Touch& first, uint32_t consumer, Latency latency, int given) {
    return out_.hazards.emplace_back(Hazard{.kind = HazardKind::stall_too_short,
                                            .producer = first.instruction,
                                            .consumer = consumer,
                                            .reg = register_at(first.location),
                                            .producer_operand = first.operand,
                                            .consumer_operand = Access::implicit,
                                            .needed = static_cast<uint8_t>(needed(latency)),
                                            .given = static_cast<uint8_t>(given),
                                            .previous = consumer == block_begin_ ? first.via : consumer - 1,
                                            .origin = latency.origin});
  }

  Certainty certainty(const Touch& first, const Touch& second, Latency latency) const {
    const Chip& own = chip(steps_.kernel.arch);
    if (second.time - first.time >= latency.required ||
        is_delayed(steps_, first.instruction, second.instruction, latency.required)) {
      return own.latencies_measured ? Certainty::doubtful : Certainty::unconfirmed;
    }
    if (first.guessed) return Certainty::doubtful;
    if (first.time < 0) return Certainty::certain;
    // ptxas counts on a wait for something issued earlier: before sm_70 anywhere, and later for a result that
    // a guarded instruction overwrites. Hand-written long arithmetic counts on a saturated multiplier.
    const bool waits = own.loose_hand_scheduling || is_overwritten_between(first, second);
    const int likely = waits ? distance_after_waits(steps_, first.instruction, second.instruction)
                             : distance_when_saturated(steps_, first.instruction, second.instruction);
    return likely >= latency.required ? Certainty::doubtful : Certainty::certain;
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
  Port plain_reader_ = make_port(opcode_traits(steps_.kernel.arch, Symbol("MOV")).group_id, Role::plain);
  static constexpr uint32_t longest_ordering = 6;
  uint32_t settled_from_ = 0;
  uint32_t block_begin_ = 0;
  std::vector<uint32_t> roomy_;  // the instructions of this block that have stall to spare so far
};

}  // namespace

void find_short_stalls(const Steps& steps, HazardOptions options, Hazards& out) {
  StallChecker checker(steps, options, out);
  ClosePairs(steps, checker).run();
}

}  // namespace warpsmith
