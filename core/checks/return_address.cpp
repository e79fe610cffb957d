// A relative call leaves it to the code to load the return address. One that is written as a number stays
// behind when lines are added above the call.
#include <fmt/format.h>

#include <set>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/code_addresses.hpp"

namespace warpsmith {
namespace {

std::vector<uint32_t> select_relative(const KernelAnalysis& analysis, Symbol mnemonic) {
  std::vector<uint32_t> found = select_by_mnemonic(analysis, mnemonic);
  std::erase_if(found, [&](uint32_t index) { return !analysis[index].has_modifier("REL"); });
  return found;
}

}  // namespace

void check_return_address(const KernelAnalysis& analysis, Diagnostics& out) {
  static const Symbol call("CALL");
  static const Symbol ret("RET");
  const Kernel& kernel = analysis.kernel();
  std::set<uint8_t> links;  // the registers that a return adds to the kernel's start
  for (const uint32_t index : select_relative(analysis, ret)) {
    const Instruction& instruction = analysis[index];
    if (instruction.operands[0].is(RegisterFile::general) && base_address(kernel.arch, instruction) == 0)
      links.insert(instruction.operands[0].terms[0].reg.number);
  }
  if (links.empty()) return;
  const auto is_value = [](const Operand& operand) {
    return operand.is(TermKind::label) || (!operand.is_address() && operand.terms[0].is_number());
  };
  const auto moves_value = [&](const Instruction& own) {
    return own.mnemonic.view().find("MOV") != std::string_view::npos && own.operands.size() >= 2 &&
           own.operands[0].is(RegisterFile::general) && std::ranges::any_of(own.operands, is_value);
  };
  std::vector<bool> loaded(kernel.instructions.size() + 1);  // by the index of the address
  for (const uint32_t index : select(analysis, moves_value)) {
    for (const Operand& operand : analysis[index].operands) {
      const auto value = static_cast<uint64_t>(operand.terms[0].value);
      if (is_value(operand) && value % kernel.arch.word_bytes() == 0 &&
          value / kernel.arch.word_bytes() < loaded.size())
        loaded[value / kernel.arch.word_bytes()] = true;
    }
  }
  for (const uint32_t at : select_relative(analysis, call)) {
    const Block& block = analysis.flow().blocks[analysis.flow().block_of[at]];
    const Instruction& last = analysis[at];
    const uint32_t next = last.offset + kernel.arch.word_bytes();
    if (!last.guard.always() || loaded[at + 1]) continue;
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
