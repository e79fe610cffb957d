// The other checks pass over a raw word, so their silence about it is no all-clear.
#include "core/checks/checks.hpp"

namespace warpsmith {

void check_unknown_effects(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const Instruction& instruction : analysis.kernel().instructions) {
    if (!instruction.mnemonic.empty()) continue;
    out.warning(
        "unknown-effects", instruction.place(),
        "the registers and timing of this raw word are unknown, so hazards around it are not checked");
  }
}

}  // namespace warpsmith
