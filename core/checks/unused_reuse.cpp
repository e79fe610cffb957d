// A flag that nothing profits from is harmless, but its author probably expected a hit.
#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {

void check_unused_reuse(const KernelAnalysis& analysis, Diagnostics& out) {
  if (analysis.text().empty() || !analysis.kernel().reuse_written) return;
  const AccessTable& accesses = analysis.accesses();
  const std::vector<BankUse>& banks = analysis.banks();
  for (uint32_t index = 0; index < banks.size(); ++index) {
    if (banks[index].unused_flags == 0) continue;
    const Instruction& instruction = analysis[index];
    for (const Access& source : accesses[index]) {
      if (source.write || source.reuse_slot < 0 || (banks[index].unused_flags >> source.operand & 1) == 0)
        continue;
      const std::string message =
          can_keep_sources(analysis.kernel().arch, instruction)
              ? fmt::format("no instruction reads {} in this operand slot before it leaves the reuse cache",
                            register_text(instruction, source))
              : ".reuse has no effect together with the yield flag";
      out.hint("unused-reuse", place_of(instruction, source), message)
          .fix("Remove .reuse", set_reuse(analysis.text(), instruction.operands[source.operand], false));
    }
  }
}

}  // namespace warpsmith
