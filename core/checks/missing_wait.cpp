// Stall counts cannot cover a variable latency; only a wait for a scoreboard can.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// One that is idle where the producer stands, if there is one, so that the new wait waits for nothing else.
uint8_t choose_scoreboard(const KernelAnalysis& analysis, const Hazard& hazard) {
  const std::vector<uint8_t>& busy = analysis.hazards().busy_scoreboards;
  for (const int taken : {busy[hazard.producer] | busy[hazard.consumer], int{busy[hazard.consumer]}}) {
    if (taken != all_scoreboards) return static_cast<uint8_t>(std::countr_one(static_cast<unsigned>(taken)));
  }
  return 0;
}

void add_fix(Diagnostic& found, const KernelAnalysis& analysis, const Hazard& hazard) {
  const Kernel& kernel = analysis.kernel();
  const bool sets = hazard.kind == HazardKind::missing_scoreboard;
  const uint8_t scoreboard = sets ? choose_scoreboard(analysis, hazard) : hazard.scoreboard;
  std::vector<ControlChange> changes;
  const auto control = [&](uint32_t index) -> Control& {
    const auto known = std::ranges::find(changes, index, &ControlChange::index);
    return known != changes.end()
               ? known->control
               : changes.emplace_back(ControlChange{index, analysis[index].control}).control;
  };
  control(hazard.consumer).wait_mask |= 1U << scoreboard;
  if (sets) {
    Control& producer = control(hazard.producer);
    (hazard.dependence == Dependence::write_after_read ? producer.read_scoreboard
                                                       : producer.write_scoreboard) = scoreboard;
  }
  // The wait must not come too soon after whatever sets the scoreboard.
  int distance = 0;
  for (uint32_t index = hazard.consumer; index-- > hazard.consumer - std::min(hazard.consumer, 3U);) {
    const Control own = analysis[index].control;
    distance += effective_stall(kernel.arch, own);
    if (distance >= scoreboard_latency) break;
    if (own.write_scoreboard != scoreboard && own.read_scoreboard != scoreboard &&
        !(sets && index == hazard.producer))
      continue;
    control(hazard.consumer - 1).stall += scoreboard_latency - distance;
    break;
  }
  std::ranges::sort(changes, {}, &ControlChange::index);
  found.fix(sets ? fmt::format("Set {} at {} and wait for it", scoreboard_text(kernel, scoreboard),
                               position_text(analysis[hazard.producer]))
                 : fmt::format("Wait for {}", scoreboard_text(kernel, scoreboard)),
            set_controls(analysis.text(), kernel, changes));
}

std::string describe(const KernelAnalysis& analysis, const Hazard& hazard) {
  const std::string producer = mention(analysis[hazard.producer]);
  const std::string reg = hazard_register(analysis, hazard);
  const std::string_view done = hazard.dependence == Dependence::write_after_read ? "read" : "written";
  switch (hazard.subject) {
    case HazardSubject::ordering:
      return fmt::format("this must come after {} has finished", producer);
    case HazardSubject::boundary:
      return fmt::format("every access must be over at a {}, but {} may not have {} {} yet",
                         analysis[hazard.consumer].mnemonic.view(), producer, done, reg);
    case HazardSubject::arrival:
      return fmt::format("{} goes to a warpgroup MMA here, but {} may not have {} it yet", reg, producer,
                         done);
    default:
      return fmt::format("{} is {}, but {} may not have {} it yet", reg,
                         hazard.dependence == Dependence::read_after_write ? "read" : "overwritten", producer,
                         done);
  }
}

}  // namespace

void check_missing_wait(const KernelAnalysis& analysis, Diagnostics& out) {
  const Hazard* last = nullptr;
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    const bool has_scoreboard = hazard.kind == HazardKind::missing_wait;
    if (!has_scoreboard && hazard.kind != HazardKind::missing_scoreboard) continue;
    if (has_scoreboard && last != nullptr && last->consumer == hazard.consumer &&
        last->scoreboard == hazard.scoreboard && last->certain())
      continue;
    last = &hazard;
    const Instruction& producer = analysis[hazard.producer];
    const bool source = hazard.dependence == Dependence::write_after_read;
    const std::string why =
        has_scoreboard ? "wait for " + scoreboard_text(analysis.kernel(), hazard.scoreboard)
                       : fmt::format("it needs a {} barrier, and a wait here", source ? "read" : "write");
    Diagnostic& found = add_hazard(out, hazard.certainty, "missing-wait",
                                   operand_place(analysis[hazard.consumer], hazard.consumer_operand),
                                   fmt::format("{}: {}", describe(analysis, hazard), why));
    const bool own = producer.control.write_scoreboard == hazard.scoreboard ||
                     producer.control.read_scoreboard == hazard.scoreboard;
    found.note(operand_place(producer, hazard.producer_operand),
               !has_scoreboard ? "this takes a variable time, which no stall can cover"
               : own           ? "this sets " + scoreboard_text(analysis.kernel(), hazard.scoreboard)
                               : "a later instruction of the same queue sets " +
                           scoreboard_text(analysis.kernel(), hazard.scoreboard));
    if (!analysis.text().empty()) add_fix(found, analysis, hazard);
  }
}

}  // namespace warpsmith
