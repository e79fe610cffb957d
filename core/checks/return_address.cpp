// A relative call leaves it to the code to load the return address. One that is written as a number stays
// behind when lines are added above the call.
#include <fmt/format.h>

#include <set>

#include "core/analysis/flow.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/code_addresses.hpp"

namespace warpsmith {
namespace {

bool is_relative(const Instruction& instruction, Symbol mnemonic) {
  return instruction.mnemonic == mnemonic && instruction.form != nullptr && instruction.has_modifier("REL");
}

}  // namespace

void check_return_address(const KernelAnalysis& analysis, Diagnostics& out) {
  static const Symbol call("CALL");
  static const Symbol ret("RET");
  const Kernel& kernel = analysis.kernel();
  std::set<uint8_t> links;  // the registers that a return adds to the kernel's start
  for (const Instruction& instruction : kernel.instructions) {
    if (is_relative(instruction, ret) && instruction.operands[0].is(RegisterFile::general) &&
        base_address(kernel.arch, instruction) == 0)
      links.insert(instruction.operands[0].terms[0].reg.number);
  }
  if (links.empty()) return;
  std::set<int64_t> loaded;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.operands.size() < 2 || !instruction.operands[0].is(RegisterFile::general)) continue;
    for (const Operand& operand : instruction.operands) {
      const bool is_value =
          operand.is(TermKind::label) || (!operand.is_address() && operand.terms[0].is_number());
      if (is_value && instruction.mnemonic.view().find("MOV") != std::string_view::npos)
        loaded.insert(operand.terms[0].value);
    }
  }
  for (const Block& block : analysis.flow().blocks) {
    const Instruction& last = analysis[block.end - 1];
    const uint32_t next = last.offset + kernel.arch.word_bytes();
    if (!is_relative(last, call) || !last.guard.always() || loaded.contains(next)) continue;
    for (uint32_t index = block.end - 1; index-- > block.begin;) {
      const Instruction& move = analysis[index];
      if (!may_load_code_address(move) || !links.contains(move.operands[0].terms[0].reg.number)) continue;
      Diagnostic& diagnostic = out.error("return-address", move.place(move.operands[1].range),
                                         fmt::format("the call returns to {:#x}, but the instruction after "
                                                     "it is at {:#x}; a label there follows edits",
                                                     move.operands[1].terms[0].value, next));
      diagnostic.note(last.place(), "this is the call");
      if (!analysis.text().empty())
        diagnostic.fix(fmt::format("Return to {:#x}", next),
                       {{move.operands[1].range, fmt::format("{:#x}", next)}});
      break;
    }
  }
}

}  // namespace warpsmith
