// The variants of a chip share its encoding table, so the encoder takes what only they have.
#include <fmt/format.h>

#include "core/checks/checks.hpp"
#include "core/isa/variants.hpp"

namespace warpsmith {

void check_needs_variant(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  // Later chips have an `f` variant, whose cubins do not differ from the plain chip's.
  if (kernel.arch != Arch{90}) return;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.form == nullptr || !is_variant_only(kernel.arch, instruction.mnemonic)) continue;
    out.error("needs-variant", instruction.place(instruction.source.opcode),
              fmt::format("sm_90 has no {}; it exists on sm_90a", instruction.mnemonic.view()));
    return;
  }
}

}  // namespace warpsmith
