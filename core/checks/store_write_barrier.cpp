// A store has no result for a write scoreboard to signal.
#include <fmt/format.h>

#include <utility>

#include "core/checks/hazard_text.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

void check_store_write_barrier(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& store = analysis[index];
    Control control = store.control;
    if (control.write_scoreboard == Control::no_scoreboard ||
        traits(kernel.arch, store).allows_write_scoreboard)
      continue;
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
