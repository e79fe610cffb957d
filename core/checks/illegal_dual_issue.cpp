// Before Volta a stall of 0 issues an instruction together with the next, which only some pairs allow.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/ordering.hpp"

namespace warpsmith {

void check_illegal_dual_issue(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (!chip(kernel.arch).dual_issue || !has_controls(analysis)) return;
  const std::span<const StoredControl> controls = analysis.controls();
  for (uint32_t index = 0; index + 1 < kernel.instructions.size(); ++index) {
    const Instruction& first = analysis[index];
    const Instruction& second = analysis[index + 1];
    if (controls[index].stall != 0 || first.form == nullptr || second.form == nullptr) continue;
    if (!analysis.flow().blocks[analysis.flow().block_of[index]].reachable) continue;
    const Traits& own = traits(kernel.arch, first);
    // A stall below the minimum is reported as that.
    if (settling_stall(kernel.arch, first) > 1) continue;
    // Variable-latency instructions only join a queue, and ptxas pairs them.
    std::string why;
    if (second.control.stall == 0 && index + 2 < kernel.instructions.size()) {
      why = "that one has a stall of 0 too, and no more than two issue together";
    } else if (own.pipe == Pipe::alu && traits(kernel.arch, second).pipe == Pipe::alu) {
      why = "both need the arithmetic unit";
    } else {
      continue;
    }
    Diagnostic& found =
        add_hazard(out, Certainty::certain, "illegal-dual-issue", control_place(first),
                   fmt::format("a stall of 0 pairs this with {}, but {}", mention(second), why));
    found.note(second.place(), "the second of the pair");
    fix_control(found, analysis, index, with_stall(kernel.arch, first.control, 1), "Make the stall 1");
  }
}

}  // namespace warpsmith
