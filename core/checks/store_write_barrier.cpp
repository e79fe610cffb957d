// A store has no result for a write scoreboard to signal.
#include <fmt/format.h>

#include <utility>

#include "core/analysis/kernel_memo.hpp"
#include "core/checks/hazard_text.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

void check_store_write_barrier(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const std::span<const StoredControl> controls = analysis.controls();
  const PerInstruction allows_one(analysis.memo(), [&](uint32_t index) -> uint8_t {
    return traits(kernel.arch, analysis[index]).allows_write_scoreboard;
  });
  for (uint32_t index = 0; index < controls.size(); ++index) {
    const Instruction& store = analysis[index];
    Control control = controls[index];
    if (control.write_scoreboard == Control::no_scoreboard || allows_one[index] != 0) continue;
    Diagnostic& found = add_hazard(
        out, Certainty::certain, "store-write-barrier", control_place(store),
        fmt::format(
            "{} writes no register, so it cannot set a write barrier{}; a read barrier tells when its "
            "sources may be overwritten",
            store.mnemonic.view(),
            chip(kernel.arch).faults_on_bad_control ? ", and the GPU faults on one" : ""));
    const uint8_t scoreboard = std::exchange(control.write_scoreboard, Control::no_scoreboard);
    const bool moves = control.read_scoreboard == Control::no_scoreboard;
    if (moves) control.read_scoreboard = scoreboard;
    fix_control(found, analysis, index, control,
                moves ? "Make it a read barrier" : "Remove the write barrier");
  }
}

}  // namespace warpsmith
