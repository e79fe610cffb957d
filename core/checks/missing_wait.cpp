// Stall counts cannot cover a variable latency; only a wait for a barrier can.
#include <fmt/core.h>

#include <bitset>

#include "core/analysis/timing.hpp"
#include "core/checks/hazard_text.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// One that is idle where the producer stands, if there is one, so that the new wait waits for nothing else.
uint8_t choose_barrier(const KernelAnalysis& analysis, const Hazard& hazard) {
  const std::vector<uint8_t>& busy = analysis.hazards().busy_barriers;
  for (const int taken : {busy[hazard.producer] | busy[hazard.consumer], int{busy[hazard.consumer]}}) {
    if (taken != all_barriers) return static_cast<uint8_t>(std::countr_one(static_cast<unsigned>(taken)));
  }
  return 0;
}

void add_fix(Diagnostic& found, const KernelAnalysis& analysis, const Hazard& hazard) {
  const Kernel& kernel = analysis.kernel();
  const bool sets = hazard.kind == HazardKind::missing_barrier;
  const uint8_t barrier = sets ? choose_barrier(analysis, hazard) : hazard.barrier;
  std::vector<ControlChange> changes;
  const auto control = [&](uint32_t index) -> Control& {
    const auto known = std::ranges::find(changes, index, &ControlChange::index);
    return known != changes.end()
               ? known->control
               : changes.emplace_back(ControlChange{index, analysis[index].control}).control;
  };
  control(hazard.consumer).wait_mask |= 1U << barrier;
  if (sets) {
    Control& producer = control(hazard.producer);
    (hazard.dependence == Dependence::write_after_read ? producer.read_barrier : producer.write_barrier) =
        barrier;
  }
  // The wait must not come too soon after whatever sets the barrier.
  int distance = 0;
  for (uint32_t index = hazard.consumer; index-- > hazard.consumer - std::min(hazard.consumer, 3U);) {
    const Control own = analysis[index].control;
    distance += effective_stall(kernel.arch, own);
    if (distance >= barrier_latency) break;
    if (own.write_barrier != barrier && own.read_barrier != barrier && !(sets && index == hazard.producer))
      continue;
    control(hazard.consumer - 1).stall += barrier_latency - distance;
    break;
  }
  std::ranges::sort(changes, {}, &ControlChange::index);
  found.fix(sets ? fmt::format("Set {} at {} and wait for it", barrier_text(kernel, barrier),
                               position_text(analysis[hazard.producer]))
                 : fmt::format("Wait for {}", barrier_text(kernel, barrier)),
            set_controls(analysis.text(), kernel, changes));
}

}  // namespace

void check_missing_wait(const KernelAnalysis& analysis, Diagnostics& out) {
  const Hazard* last = nullptr;
  std::bitset<Control::no_barrier + 1> doubted;  // one warning for each barrier
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    const bool has_barrier = hazard.kind == HazardKind::missing_wait;
    if (!has_barrier && hazard.kind != HazardKind::missing_barrier) continue;
    if (has_barrier && last != nullptr && last->consumer == hazard.consumer &&
        last->barrier == hazard.barrier && last->certain)
      continue;
    if (!hazard.certain && doubted[hazard.barrier]) continue;
    if (!hazard.certain) doubted.set(hazard.barrier);
    last = &hazard;
    const Instruction& producer = analysis[hazard.producer];
    const bool source = hazard.dependence == Dependence::write_after_read;
    const std::string reg = hazard_register(analysis, hazard);
    const std::string what =
        hazard.dependence == Dependence::read_after_write
            ? fmt::format("{} is read, but {} may not have written it yet", reg, mention(producer))
            : fmt::format("{} is overwritten, but {} may not have {} it yet", reg, mention(producer),
                          source ? "read" : "written");
    const std::string why =
        has_barrier ? "wait for " + barrier_text(analysis.kernel(), hazard.barrier)
                    : fmt::format("it needs a {} barrier, and a wait here", source ? "read" : "write");
    Diagnostic& found = add_hazard(out, hazard.certain, "missing-wait",
                                   operand_place(analysis[hazard.consumer], hazard.consumer_operand),
                                   fmt::format("{}: {}", what, why));
    const bool own =
        producer.control.write_barrier == hazard.barrier || producer.control.read_barrier == hazard.barrier;
    found.note(operand_place(producer, hazard.producer_operand),
               !has_barrier ? "this takes a variable time, which no stall can cover"
               : own        ? "this sets " + barrier_text(analysis.kernel(), hazard.barrier)
                            : "a later instruction of the same queue sets " +
                           barrier_text(analysis.kernel(), hazard.barrier));
    if (!hazard.certain) found.message += " (timing or the values of predicates may rule this out)";
    if (!analysis.text().empty()) add_fix(found, analysis, hazard);
  }
}

}  // namespace warpsmith
