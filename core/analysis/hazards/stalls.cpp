#include "core/analysis/hazards/close_pairs.hpp"
#include "core/analysis/hazards/implied_delays.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

// A hazard, or that the stall of its consumer can lose no more than `given` cycles.
struct StallEvent : Hazard {
  bool limits_slack = false;
};

int spare_stall(const Step& step) {
  const int least = std::max<int>(scoreboard_latency, step.traits->issue_interval);
  return step.stall == step.control.stall ? std::max(step.stall - least, 0) : 0;
}

// As far as no register shows otherwise.
void find_spare_stalls(const Steps& steps, Hazards& out) {
  constexpr uint32_t longest_ordering = 6;
  uint32_t settled_from = 0;
  for (const uint32_t number : steps.flow.order) {
    for (uint32_t index = steps.flow.blocks[number].begin; index < steps.flow.blocks[number].end; ++index) {
      // The stalls on and just after these may be for state that no register shows.
      if (steps[index].traits->effect >= Effect::fence) settled_from = index + longest_ordering;
      if (index >= settled_from || index + longest_ordering < settled_from)
        out.slack[index].spare_stall = spare_stall(steps[index]);
    }
  }
}

class StallChecker {
 public:
  StallChecker(const Steps& steps, HazardOptions options)
      : steps_(steps), table_(LatencyTable::of(steps.kernel.arch)), options_(options) {
    // The horizon of this kernel's own instructions: the table's is that of the slowest matrix instruction.
    for (uint64_t groups = steps.groups(); groups != 0; groups &= groups - 1)
      horizon = std::max(horizon, table_.group_reach(std::countr_zero(groups)));
  }

  void run(Hazards& out) {
    ClosePairs<StallChecker, StallEvent> pairs(
        steps_, *this, options_.hazards_only && !options_.safe_latencies ? &table_ : nullptr);
    events_ = &pairs.events;
    // See certainty().
    pairs.crosses_blocks =
        !options_.doubts_only || !steps_.flow.exact || chip(steps_.kernel.arch).latencies_measured;
    pairs.run((options_.safe_latencies ? 2 : 0) | (options_.hazards_only ? 1 : 0),
              [&](InstructionSpan span, auto scan) {
                begin_ = span.begin;
                looked_around_ = false;
                scan();
                while (!roomy_.empty()) end_slack(roomy_.size() - 1);
                return !looked_around_;
              });
    if (!options_.hazards_only) find_spare_stalls(steps_, out);
    if (options_.hazards_only) out.hazards.reserve(pairs.events.size());
    for (const StallEvent& event : pairs.events) {
      uint8_t& spare = out.slack[event.consumer].spare_stall;
      if (event.limits_slack)
        spare = std::min(spare, event.given);
      else
        out.hazards.push_back(event);
    }
  }

  int horizon = 1;
  int reach(const Touch& touch) const { return table_.reach(touch.file, touch.port, touch.write); }

  void enter(uint32_t index) {
    if (const int spare = options_.hazards_only ? 0 : spare_stall(steps_[index]); spare > 0)
      roomy_.push_back({index, spare});
  }

  void pair(const Touch& first, const Touch& second) {
    const Dependence dependence = dependence_of(first.write, second.write);
    const Latency latency = table_.find(first.file, dependence, first.port, second.port);
    const int given = second.time - first.time;
    if (!roomy_.empty()) limit_slack(first, second.instruction, given - latency.safe);
    if (given >= needed(latency) || second.instruction < begin_) return;
    looked_around_ |= !options_.safe_latencies;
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
    if (index < begin_) return;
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
    const bool starts_block = steps_.flow.blocks[steps_.flow.block_of[consumer]].begin == consumer;
    return events_->emplace_back(StallEvent{{.kind = HazardKind::stall_too_short,
                                             .producer = first.instruction,
                                             .consumer = consumer,
                                             .reg = register_at(first.location),
                                             .producer_operand = first.operand,
                                             .consumer_operand = Access::implicit,
                                             .needed = static_cast<uint8_t>(needed(latency)),
                                             .given = static_cast<uint8_t>(given),
                                             .previous = starts_block ? first.via : consumer - 1,
                                             .origin = latency.origin}});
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
      if (roomy_[i].index < begin) break;
      if (roomy_[i].index >= end) continue;
      roomy_[i].spare = std::clamp(room, 0, roomy_[i].spare);
      if (roomy_[i].spare == 0) end_slack(i);
    }
  }

  void end_slack(size_t at) {
    const auto [index, spare] = roomy_[at];
    roomy_.erase(roomy_.begin() + at);
    if (spare == spare_stall(steps_[index])) return;
    events_->push_back(
        {{.producer = index, .consumer = index, .given = static_cast<uint8_t>(spare), .previous = index},
         true});
  }

  struct Roomy {
    uint32_t index;
    int spare;
  };

  const Steps& steps_;
  const LatencyTable& table_;
  HazardOptions options_;
  Port plain_reader_ = make_port(opcode_traits(steps_.kernel.arch, Symbol("MOV")).group_id, Role::plain);
  std::vector<StallEvent>* events_ = nullptr;
  // Of the part at hand.
  uint32_t begin_ = 0;
  bool looked_around_ = false;  // at other code than its own
  std::vector<Roomy> roomy_;    // the instructions that have stall to spare so far
};

}  // namespace

void find_short_stalls(const Steps& steps, HazardOptions options, Hazards& out) {
  StallChecker(steps, options).run(out);
}

}  // namespace warpsmith
