// The variants of a chip share its encoding table, so the encoder takes what only they have.
#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/isa/form.hpp"
#include "core/isa/variants.hpp"

namespace warpsmith {

// One message is enough, if it names a variant that serves the whole kernel.
void check_needs_variant(const KernelAnalysis& analysis, Diagnostics& out) {
  const Arch arch = analysis.kernel().arch;
  VariantNeed most{arch.variant};
  const Instruction* culprit = nullptr;
  if (variant_covers(arch.variant, 'a')) return;
  const auto may_need = [&](const Form& form) { return may_need_variant(arch, form.mnemonic); };
  for (const uint32_t index : select_by_form(analysis, may_need)) {
    const Instruction& instruction = analysis[index];
    VariantNeed need = variant_need(arch, instruction.mnemonic, instruction.modifiers);
    if (variant_covers(most.variant, need.variant)) continue;
    most = std::move(need);
    culprit = &instruction;
  }
  if (culprit == nullptr) return;
  out.error(
      "needs-variant", culprit->place(culprit->source.opcode),
      fmt::format("{} has no {}; it exists on {}{}", arch.name(), most.opcode,
                  most.variant == 'f' ? Arch{arch.sm, 'f'}.name() + " and " : "", Arch{arch.sm, 'a'}.name()));
}

}  // namespace warpsmith
