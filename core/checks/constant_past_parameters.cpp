// Constant bank 0 ends with the parameters, or with the texture handles that follow them. What lies beyond is
// left over from other launches.
#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/resources.hpp"
#include "core/isa/form.hpp"
#include "core/program/linkage.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

// The offset of `c[0x0][offset]`, unless a register takes part in it.
std::optional<int64_t> fixed_offset_in_bank_0(const Operand& operand) {
  static const Symbol constant_space("c");
  if (operand.space != constant_space) return {};
  int64_t offset = 0;
  for (const Term& term : operand.terms) {
    if (term.kind == TermKind::reg && term.reg.is_constant()) continue;
    if (!term.is_number() || (term.bracket == 1 && term.value != 0)) return {};
    if (term.bracket == 2) offset += term.value;
  }
  return offset;
}

}  // namespace

void check_constant_past_parameters(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (!kernel.parameters || is_function(kernel)) return;
  const uint32_t base = parameter_base(kernel);
  uint32_t end = base;
  for (const Parameter& parameter : *kernel.parameters) {
    end = std::max(end, base + parameter.offset + parameter.size);
  }
  const int64_t defined = std::max<int64_t>(end, stated_resources(kernel).bank_bytes);
  const PerInstruction highest(analysis.memo(), [&](uint32_t index) {
    int64_t offset = -1;
    for (const Operand& operand : analysis[index].operands)
      offset = std::max(offset, fixed_offset_in_bank_0(operand).value_or(-1));
    return offset;
  });
  for (const uint32_t index : select_by_form(analysis, [](const Form& form) { return form.has_constant; })) {
    if (highest[index] < defined) continue;
    const Instruction& instruction = analysis[index];
    for (const Operand& operand : instruction.operands) {
      const std::optional<int64_t> offset = fixed_offset_in_bank_0(operand);
      if (!offset || *offset < defined) continue;
      const std::string extent = end == base
                                     ? "the kernel declares no parameter"
                                     : fmt::format("the parameters lie from {:#x} up to {:#x}", base, end);
      Diagnostic& diagnostic =
          out.error("constant-past-parameters", instruction.place(operand.range),
                    fmt::format("c[0x0][{:#x}] holds no defined value: {}", *offset, extent));
      diagnostic.hazard = true;
      if (end != base && !kernel.parameters->back().range.empty()) {
        diagnostic.note({kernel.parameters->back().range}, "this is the last parameter");
      }
    }
  }
}

}  // namespace warpsmith
