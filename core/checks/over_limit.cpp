// What a kernel asks for must be something that a launch can give it.
#include <fmt/format.h>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/program/linkage.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t most_block_threads = 1024;

Place place_of(const Kernel& kernel, Range range = {}) {
  if (!range.empty()) return {range};
  return kernel.name_range.empty() && !kernel.instructions.empty() ? kernel.instructions[0].place()
                                                                   : Place{kernel.name_range};
}

// The bytes by which `IADD3 R1, R1, -0x20, RZ` and its like lower the stack pointer.
int64_t frame_opened_by(const Instruction& instruction) {
  const auto is_pointer = [](const Operand& operand) {
    return operand.is(RegisterFile::general) && operand.terms[0].reg.number == 1 && !operand.negated;
  };
  const std::string_view name = instruction.mnemonic.view();
  if ((!name.starts_with("IADD") && name != "VIADD") ||
      std::ranges::count_if(instruction.operands, is_pointer) != 2 || !is_pointer(instruction.operands[0]))
    return 0;
  for (const Operand& operand : instruction.operands) {
    if (!operand.is_address() && operand.terms[0].is_number())
      return -int64_t{static_cast<int32_t>(operand.terms[0].value)};
  }
  return 0;
}

// Handwritten code may use R1 for anything, so this looks only at code that has local memory.
void check_frame(const KernelAnalysis& analysis, uint64_t frame_bytes, Diagnostics& out) {
  const std::vector<Instruction>& code = analysis.kernel().instructions;
  static const Symbol store("STL");
  if (select_by_mnemonic(analysis, store).empty()) return;
  for (uint32_t index = 0; index < analysis.flow().blocks[0].end; ++index) {
    const int64_t opened = frame_opened_by(code[index]);
    if (opened <= static_cast<int64_t>(frame_bytes)) continue;
    out.error("over-limit", code[index].place(),
              fmt::format("this takes {0} bytes of stack, but only {1} are reserved; write '.stack {0}'",
                          opened, frame_bytes));
    return;
  }
}

}  // namespace

void check_over_limit(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const Chip& limits = chip(kernel.arch);
  const Resources resources = stated_resources(kernel);
  const auto check = [&](Stated asked, uint64_t most, std::string_view what, std::string_view advice = "") {
    if (asked.value <= most) return;
    out.error("over-limit", place_of(kernel, asked.range),
              fmt::format("{} {} are more than the {} that {} allows{}", asked.value, what, most,
                          kernel.arch.name(), advice));
  };
  // From CUDA 13, ptxas gives an `a` variant all that the driver leaves.
  const int most_shared = kernel.arch.variant == 'a' ? limits.shared_kb * 1024 - limits.system_shared_bytes
                                                     : limits.static_shared_bytes;
  check({kernel.shared_bytes.value_or(0)}, most_shared, "bytes of static shared memory",
        kernel.arch.variant == 'a' ? "" : "; ask for the rest as dynamic shared memory at launch");
  check(resources.stack_bytes, limits.stack_bytes, "bytes of stack");
  check(resources.block_threads, most_block_threads, "threads in a block");
  if (kernel.parameters && !kernel.parameters->empty() && !is_function(kernel)) {
    check({parameter_bytes(*kernel.parameters), kernel.parameters->back().range}, limits.parameter_bytes,
          "bytes of parameters");
  }
  if (resources.frame_bytes) check_frame(analysis, *resources.frame_bytes, out);
}

}  // namespace warpsmith
