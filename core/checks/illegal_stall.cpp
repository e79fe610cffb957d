// Some stall counts exist only together with the yield flag.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

void check_illegal_stall(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  // Before sm_70 such a stall only runs short, and any harm from that is a stall-too-short.
  if (!chip(kernel.arch).faults_on_bad_control || !has_controls(analysis)) return;
  const std::span<const StoredControl> controls = analysis.controls();
  for (uint32_t index = 0; index < controls.size(); ++index) {
    const Control control = controls[index];
    if (control.yield || !stall_needs_yield(kernel.arch, control.stall)) continue;
    if (!analysis.flow().blocks[analysis.flow().block_of[index]].reachable) continue;
    Diagnostic& found = add_hazard(
        out, Certainty::certain, "illegal-stall", control_place(analysis[index]),
        fmt::format("a stall of {} without the yield flag is an illegal instruction on {}{}", control.stall,
                    kernel.arch.name(), control.stall == 0 ? ", which has no dual issue" : ""));
    if (control.stall == 0)
      fix_control(found, analysis, index, with_stall(kernel.arch, control, 1), "Make the stall 1");
    else
      fix_control(found, analysis, index, with_stall(kernel.arch, control, control.stall),
                  "Add the yield flag");
  }
}

}  // namespace warpsmith
