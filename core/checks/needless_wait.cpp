// A wait for a scoreboard that nothing has set costs no time, but often means that another was meant.
#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_needless_wait(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (!has_controls(analysis) || !analysis.flow().exact) return;
  const Hazards& hazards = analysis.hazards();
  int hints_left = 3;
  for (uint32_t index = 0; index < kernel.instructions.size() && hints_left > 0; ++index) {
    const uint8_t needless = hazards.slack[index].needless_waits;
    const Instruction& instruction = analysis[index];
    if (needless == 0 || instruction.control_origin != ControlOrigin::written) continue;
    --hints_left;
    std::vector<std::string> names;
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      if (((needless >> scoreboard) & 1) != 0)
        names.push_back(std::to_string(scoreboard_label(scoreboard, kernel.notation)));
    }
    Diagnostic& found =
        out.hint("needless-wait", control_place(instruction),
                 fmt::format("this waits for barrier{} {}, which {} clear on every path to here",
                             names.size() == 1 ? "" : "s", join_words(names, "and"),
                             names.size() == 1 ? "is" : "are"));
    Control control = instruction.control;
    control.wait_mask &= ~needless;
    fix_control(found, analysis, index, control, "Remove the wait");
  }
}

}  // namespace warpsmith
