// Holds the code to the rules of core/machine/ordering.hpp.
#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/implied_delays.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/machine/ordering.hpp"

namespace warpsmith {
namespace {

class OrderingChecker {
 public:
  OrderingChecker(const Steps& steps, HazardOptions options, Hazards& out)
      : steps_(steps), options_(options), out_(out) {}

  void check(uint32_t first, const OrderingRule& rule) {
    if (rule.strength == Strength::habit && !options_.safe_latencies) return;
    const bool stalls = !options_.skips_short_stalls;
    if (stalls && rule.kind == OrderingRule::Kind::stall && rule.strength == Strength::required)
      check_stall(first, rule);
    if (steps_[first].never) return;
    if (stalls && rule.kind == OrderingRule::Kind::distance) check_distance(first, rule);
    if (rule.kind == OrderingRule::Kind::await) check_await(first, rule);
  }

 private:
  Hazard& add(HazardKind kind, const OrderingRule& rule, uint32_t first, uint32_t second) {
    const bool reads = rule.kind == OrderingRule::Kind::await && !rule.write;
    return out_.hazards.emplace_back(
        Hazard{.kind = kind,
               .subject = HazardSubject::ordering,
               .dependence = reads ? Dependence::write_after_read : Dependence::read_after_write,
               .producer = first,
               .consumer = second,
               .producer_operand = Access::implicit,
               .consumer_operand = Access::implicit,
               .needed = static_cast<uint8_t>(rule.cycles),
               .previous = second == 0 ? 0 : second - 1,
               // What is only read off the compiler's output cannot convict the compiler.
               .certainty = rule.origin == Origin::mined && !options_.safe_latencies ? Certainty::doubtful
                                                                                     : Certainty::certain,
               .origin = rule.origin});
  }

  // With a memo, each instruction is compared with each set once.
  auto members_of(const OpcodeSet& set) const {
    enum class Member : uint8_t { unknown, no, yes };
    struct Members : KernelMemo::Table {
      std::map<const OpcodeSet*, std::vector<Member>> by_id;
    };
    Member* known = nullptr;
    if (steps_.memo != nullptr) {
      std::vector<Member>& all = steps_.memo->table<Members>().by_id[&set];
      all.resize(steps_.memo->id_count());
      known = all.data();
    }
    return [this, &set, known](uint32_t index) {
      Member fresh = Member::unknown;
      Member& member = known == nullptr ? fresh : known[steps_.memo->id(index)];
      if (member == Member::unknown) member = is_in(set, index) ? Member::yes : Member::no;
      return member == Member::yes;
    };
  }

  bool is_in(const OpcodeSet& set, uint32_t index) const {
    const Step& step = steps_[index];
    const bool plain = step.traits->effect == Effect::none && step.traits->space == MemorySpace::none &&
                       step.traits->pipe != Pipe::memory;
    return !plain && !step.never && set.contains(steps_.kernel.instructions[index]);
  }

  void check_stall(uint32_t index, const OrderingRule& rule) {
    const Step& step = steps_[index];
    if (rule.cycles == 0 ? step.control.stall == 0 : step.stall >= rule.cycles) return;
    add(HazardKind::stall_too_short, rule, index, index).subject = HazardSubject::own_stall;
  }

  void check_distance(uint32_t first, const OrderingRule& rule) {
    if (steps_[first].stall >= rule.cycles) return;
    const Delays delays = options_.safe_latencies ? Delays::stalls_only : Delays::implied;
    visit_within(steps_, first, rule.cycles, delays, [&](const Successor& next) {
      if (!is_in(rule.second, next.index)) return true;
      Hazard& hazard = add(HazardKind::stall_too_short, rule, first, next.index);
      hazard.given = static_cast<uint8_t>(next.stalls);
      hazard.previous = next.previous;
      return false;
    });
  }

  void check_await(uint32_t first, const OrderingRule& rule) {
    const Control control = steps_[first].control;
    if (control.stall == 0 && !rule.write) return;
    // A write scoreboard also shows that the sources have been read.
    const uint8_t covering = rule.write ? scoreboard_bit(control.write_scoreboard) : scoreboards_set(control);
    const auto is_second = members_of(rule.second), ends_rule = members_of(rule.until);
    const auto goes_on = [&](uint32_t index) {
      if ((steps_[index].waits.mask & covering) != 0) {
        const bool too_soon = index == first + 1 && steps_[first].stall < scoreboard_latency;
        if (!too_soon) return false;
      }
      if (!is_second(index)) return !ends_rule(index);
      report_unawaited(first, index, rule, covering);
      return false;
    };
    walk_forward(steps_.flow, first, goes_on);
  }

  void report_unawaited(uint32_t first, uint32_t second, const OrderingRule& rule, uint8_t covering) {
    if (covering == 0) {
      add(HazardKind::missing_scoreboard, rule, first, second);
      return;
    }
    const uint8_t early = first + 1 < steps_.size() ? covering & steps_[first + 1].waits.mask : 0;
    Hazard& hazard = add(early != 0 ? HazardKind::wait_too_soon : HazardKind::missing_wait, rule, first,
                         early != 0 ? first + 1 : second);
    hazard.scoreboard = static_cast<uint8_t>(std::countr_zero(early != 0 ? early : covering));
    if (early == 0) return;
    hazard.needed = scoreboard_latency;
    hazard.given = steps_[first].stall;
  }

  const Steps& steps_;
  HazardOptions options_;
  Hazards& out_;
};

}  // namespace

void find_broken_orderings(const Steps& steps, HazardOptions options, Hazards& out) {
  OrderingChecker checker(steps, options, out);
  const PerInstruction rules(steps.memo, [&](uint32_t index) {
    return ordering_rules(steps.kernel.arch, steps.kernel.instructions[index]);
  });
  for (const uint32_t index : steps.ordered()) {
    if (!steps.flow.blocks[steps.flow.block_of[index]].reachable) continue;
    for (const OrderingRule* rule : rules[index]) checker.check(index, *rule);
  }
}

}  // namespace warpsmith
