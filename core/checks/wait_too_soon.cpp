// A scoreboard counts up a cycle late, so a wait that follows at once finds it clear.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_wait_too_soon(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    if (hazard.kind != HazardKind::wait_too_soon) continue;
    const Instruction& setter = analysis[hazard.producer];
    const std::string scoreboard = scoreboard_text(analysis.kernel(), hazard.scoreboard);
    Diagnostic& found = add_hazard(
        out, hazard.certainty, "wait-too-soon", control_place(analysis[hazard.consumer]),
        fmt::format("{} is waited for {} after {} sets it, but setting takes {}: {}", scoreboard,
                    cycles_text(hazard.given), mention(setter), cycles_text(hazard.needed),
                    hazard.subject == HazardSubject::ordering ? "the wait can pass before it has taken effect"
                    : hazard.certain() ? "the wait can pass before it is done with " + hazard.reg.name()
                                       : "the wait may cover only earlier instructions"));
    found.note(control_place(setter), scoreboard + " is set here");
    fix_distance(found, analysis, hazard);
  }
}

}  // namespace warpsmith
