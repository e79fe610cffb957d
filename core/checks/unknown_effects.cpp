// The other checks pass over a raw word, so their silence about it is no all-clear.
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"

namespace warpsmith {

void check_unknown_effects(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const uint32_t index : select(analysis, [](const Instruction& own) { return own.mnemonic.empty(); })) {
    out.warning(
        "unknown-effects", analysis[index].place(),
        "the registers and timing of this raw word are unknown, so hazards around it are not checked");
  }
}

}  // namespace warpsmith
