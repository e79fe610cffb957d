// LDGSTS writes shared memory in the background, and only a wait for its group tells when it has.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {
namespace {

// A commit with no scoreboard is left out of every count, which is easy to overlook from the load.
const Instruction* uncounted_commit(const Kernel& kernel) {
  const auto found = std::ranges::find_if(kernel.instructions, [&](const Instruction& line) {
    return line.control.write_scoreboard == Control::no_scoreboard &&
           traits(kernel.arch, line).async == AsyncRole::copy_commit;
  });
  return found == kernel.instructions.end() ? nullptr : &*found;
}

}  // namespace

void check_copy_not_awaited(const KernelAnalysis& analysis, Diagnostics& out) {
  std::optional<const Instruction*> uncounted;
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    if (hazard.kind != HazardKind::copy_not_awaited) continue;
    const Kernel& kernel = analysis.kernel();
    const Instruction& copy = analysis[hazard.producer];
    const Instruction& load = analysis[hazard.consumer];
    const bool committed = hazard.scoreboard != Control::no_scoreboard;
    Diagnostic& found = add_hazard(
        out, hazard.certainty, "copy-not-awaited", operand_place(load, hazard.consumer_operand),
        fmt::format("this reads shared memory that {} may not have written yet: {}", mention(copy),
                    committed ? "wait for its group on " + scoreboard_text(kernel, hazard.scoreboard)
                              : "follow it with an LDGDEPBAR that sets a write barrier, and wait for that"));
    found.note(copy.place(), "the copy starts here");
    if (!uncounted) uncounted = uncounted_commit(kernel);
    if (*uncounted != nullptr)
      found.note((*uncounted)->place(), "this sets no write barrier, so no wait counts its group");
    const Instruction& place = analysis[hazard.previous];
    const uint8_t scoreboard = committed ? hazard.scoreboard : 0;
    if (committed && place.control_origin == ControlOrigin::written) {
      Control control = place.control;
      control.wait_mask |= scoreboard_bit(scoreboard);
      fix_control(found, analysis, hazard.previous, control,
                  "Wait for " + scoreboard_text(kernel, scoreboard));
      continue;
    }
    std::vector<NewLine> lines;
    if (!committed)
      lines.push_back({Control{.stall = scoreboard_latency, .write_scoreboard = scoreboard}, "LDGDEPBAR;"});
    lines.push_back({Control{.stall = 4}, fmt::format("DEPBAR.LE SB{}, 0x0;", scoreboard)});
    fix_by_adding(found, analysis, hazard.previous, lines,
                  fmt::format("Insert DEPBAR.LE SB{}, 0x0", scoreboard));
  }
}

}  // namespace warpsmith
