// A store has no result for a write barrier to signal.
#include <fmt/core.h>

#include <utility>

#include "core/analysis/timing.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_store_write_barrier(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& store = analysis[index];
    Control control = store.control;
    if (control.write_barrier == Control::no_barrier || traits(kernel.arch, store).allows_write_barrier)
      continue;
    Diagnostic& found = add_hazard(
        out, true, "store-write-barrier", control_place(store),
        fmt::format(
            "{} writes no register, so it cannot set a write barrier{}; a read barrier tells when its "
            "sources may be overwritten",
            store.mnemonic.view(), kernel.arch.wide() ? ", and the GPU faults on one" : ""));
    const uint8_t barrier = std::exchange(control.write_barrier, Control::no_barrier);
    const bool moves = control.read_barrier == Control::no_barrier;
    if (moves) control.read_barrier = barrier;
    fix_control(found, analysis, index, control,
                moves ? "Make it a read barrier" : "Remove the write barrier");
  }
}

}  // namespace warpsmith
