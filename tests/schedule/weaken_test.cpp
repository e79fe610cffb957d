// The scheduler must know no rule that the checker does not, but for the habits and margins that are stated.
#include <doctest/doctest.h>

#include "core/analysis/hazards.hpp"
#include "core/analysis/kernel_analysis.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"
#include "core/schedule/controls.hpp"
#include "tests/schedule/random_block.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

std::vector<Control> weakenings(Control chosen, int least_stall) {
  std::vector<Control> weaker;
  const auto add = [&](uint8_t Control::* field, int value) {
    if (chosen.*field != value) weaker.emplace_back(chosen).*field = static_cast<uint8_t>(value);
  };
  if (chosen.stall > std::max(least_stall, 1)) add(&Control::stall, chosen.stall - 1);
  add(&Control::write_scoreboard, Control::no_scoreboard);
  add(&Control::read_scoreboard, Control::no_scoreboard);
  for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard)
    add(&Control::wait_mask, chosen.wait_mask & ~scoreboard_bit(scoreboard));
  return weaker;
}

struct Tally {
  int objected = 0;
  int cautious = 0;  // a habit, or a latency's margin
  int queued = 0;    // a scoreboard or wait of its own, where the order of a queue would let another's serve
  int spare = 0;     // added for one hazard, which what was added for another then covered too
};

// Whether the field that was taken out belongs to instructions in a queue.
bool is_queued(const Kernel& kernel, const std::vector<ScoreboardLink>& links, size_t index, Control weaker) {
  const auto queued = [&](size_t at) {
    return traits(kernel.arch, kernel.instructions[at]).queue != Queue::none;
  };
  const Control chosen = kernel.instructions[index].control;
  if (weaker.wait_mask == chosen.wait_mask) return weaker.stall == chosen.stall && queued(index);
  return std::ranges::any_of(links, [&](const ScoreboardLink& link) {
    return link.waiter == index && !weaker.waits_for(link.scoreboard) && queued(link.setter);
  });
}

void weaken_each_field(const Kernel& kernel, Tally& tally) {
  // Such a stall is a habit, or a busy unit's interval, which the hardware would keep anyway.
  Kernel least = kernel;
  for (Instruction& line : least.instructions) line.control_origin = ControlOrigin::missing;
  start_controls(least);

  const FlowGraph flow = build_flow(kernel);
  REQUIRE(find_hazards(kernel, flow, {.safe_latencies = true}).hazards.empty());
  const std::vector<ScoreboardLink> links = KernelAnalysis(kernel).scoreboard_links();
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& line = kernel.instructions[index];
    if (line.control_origin == ControlOrigin::written) continue;
    for (const Control weaker : weakenings(line.control, least.instructions[index].control.stall)) {
      Kernel changed = kernel;
      changed.instructions[index].control = weaker;
      if (!find_hazards(changed, flow).hazards.empty()) {
        ++tally.objected;
      } else if (!find_hazards(changed, flow, {.safe_latencies = true}).hazards.empty()) {
        ++tally.cautious;
      } else {
        ++(is_queued(kernel, links, index, weaker) ? tally.queued : tally.spare);
        // If the scheduler put it back, it would be following a rule of its own.
        assign_controls(changed, std::vector(changed.instructions.size(), Editability::open));
        INFO(kernel.arch.name(), " ", to_string(line), ": ", to_string(line.control), " to ",
             to_string(weaker));
        CHECK(changed.instructions[index].control == weaker);
      }
    }
  }
}

TEST_CASE("seeded: weakening any field that the scheduler chose is a hazard, a habit or a margin") {
  for (const int sm : {50, 61, 70, 75, 80, 86, 89, 90, 100, 120}) {
    Tally tally;
    for (unsigned seed = 0; seed < 4; ++seed)
      weaken_each_field(build_text(random_block({sm}, 77 * sm + seed).scheduled).kernel(), tally);
    CHECK(tally.objected > tally.cautious + tally.queued);
    CHECK(tally.objected > 15 * tally.spare);
  }
}

}  // namespace
}  // namespace warpsmith::test
