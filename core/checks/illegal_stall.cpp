// Some stall counts exist only together with the yield flag.
#include <fmt/core.h>

#include "core/analysis/timing.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_illegal_stall(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (!has_controls(kernel)) return;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Control control = analysis[index].control;
    if (control.yield || !stall_needs_yield(kernel.arch, control.stall)) continue;
    if (!analysis.flow().blocks[analysis.flow().block_of[index]].reachable) continue;
    // Before sm_70 it only runs short, and any harm from that is a stall-too-short of its own.
    const std::string outcome = kernel.arch.wide()
                                    ? "is an illegal instruction on " + kernel.arch.name()
                                    : "lasts only " + cycles_text(effective_stall(kernel.arch, control));
    Diagnostic& found =
        add_hazard(out, kernel.arch.wide(), "illegal-stall", control_place(analysis[index]),
                   fmt::format("a stall of {} without the yield flag {}{}", control.stall, outcome,
                               control.stall == 0 ? ", which has no dual issue" : ""));
    if (control.stall == 0)
      fix_control(found, analysis, index, with_stall(kernel.arch, control, 1), "Make the stall 1");
    else
      fix_control(found, analysis, index, with_stall(kernel.arch, control, control.stall),
                  "Add the yield flag");
  }
}

}  // namespace warpsmith
