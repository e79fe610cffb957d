// The other checks pass over a raw word, so their silence about it is no all-clear.
#include "core/checks/checks.hpp"

namespace warpsmith {

void check_unknown_effects(const KernelAnalysis& analysis, Diagnostics& out) {
  const std::span<const Form* const> forms = analysis.forms();
  for (uint32_t index = 0; index < forms.size(); ++index) {
    if (forms[index] != nullptr || !analysis[index].mnemonic.empty()) continue;
    out.warning(
        "unknown-effects", analysis[index].place(),
        "the registers and timing of this raw word are unknown, so hazards around it are not checked");
  }
}

}  // namespace warpsmith
