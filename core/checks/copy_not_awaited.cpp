// LDGSTS writes shared memory in the background, and only a wait for its group tells when it has.
#include <fmt/core.h>

#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_copy_not_awaited(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    if (hazard.kind != HazardKind::copy_not_awaited) continue;
    const Kernel& kernel = analysis.kernel();
    const Instruction& copy = analysis[hazard.producer];
    const Instruction& load = analysis[hazard.consumer];
    const bool committed = hazard.scoreboard != Control::no_scoreboard;
    Diagnostic& found = add_hazard(
        out, hazard.certain, "copy-not-awaited", operand_place(load, hazard.consumer_operand),
        fmt::format("this reads shared memory that {} may not have written yet: {}", mention(copy),
                    committed ? "wait for its group on " + scoreboard_text(kernel, hazard.scoreboard)
                              : "follow it with an LDGDEPBAR that sets a write barrier, and wait for that"));
    found.note(copy.place(), "the copy starts here");
    if (!committed) continue;
    Control control = load.control;
    control.wait_mask |= 1U << hazard.scoreboard;
    fix_control(found, analysis, hazard.consumer, control,
                "Wait for " + scoreboard_text(kernel, hazard.scoreboard));
  }
}

}  // namespace warpsmith
