#include "core/views/profile_match.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/demangle.hpp"
#include "core/codec/codec.hpp"
#include "core/expand/respell.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"
#include "core/syntax/parse.hpp"
#include "core/views/kernel_diff.hpp"

namespace warpsmith {
namespace {

// "gemm" of "void ns::<unnamed>::gemm<float, 4>(float*)".
std::string function_name(std::string_view name) {
  std::string outside;
  int depth = 0;
  for (const char c : demangle(name)) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) outside += c;
    if (c == '>' || c == ')') --depth;
  }
  return outside.substr(outside.find_last_of(": ") + 1);
}

// The rows are a listing, and the front end reads them as one.
std::vector<Instruction> listed_instructions(const ProfileTable& table, size_t count, Arch arch) {
  std::string text;
  for (size_t index = 0; index < count; ++index)
    text += fmt::format("\"{:#x}\",\"{}\"\n", table.rows[index].address, table.rows[index].instruction);
  Diagnostics ignored;
  Kernel kernel =
      parse_piece(text, {0, static_cast<uint32_t>(text.size())}, 1, {.listing = true}, ignored).kernel;
  kernel.arch = arch;
  respell(kernel, ignored);
  return std::move(kernel.instructions);
}

struct OperandValues {
  std::vector<Register> registers;
  std::vector<Term> numbers;
};

OperandValues values_of(const Instruction& instruction) {
  OperandValues values;
  for (const Operand& operand : instruction.operands) {
    for (const Term& term : operand.terms) {
      // Some disassemblers hide the descriptor.
      if (operand.space == "desc" && term.bracket == 1) continue;
      if (term.kind == TermKind::reg) values.registers.push_back(term.reg);
      if (term.is_number() || term.kind == TermKind::real) values.numbers.push_back(term);
    }
  }
  return values;
}

bool same_number(const Term& ours, const Term& listed) {
  if (ours.kind != TermKind::real) {
    // A field that a relocation fills in is 0 in the file.
    return ours.value == 0 || static_cast<uint32_t>(ours.value) == static_cast<uint32_t>(listed.value);
  }
  const double value = listed.kind == TermKind::real ? listed.real() : static_cast<double>(listed.value);
  return !std::isfinite(ours.real()) || std::abs(ours.real() - value) <= 1e-6 * std::abs(ours.real());
}

bool has_code_address(Arch arch, const Instruction& instruction) {
  return traits(arch, instruction).flow != FlowKind::next || instruction.mnemonic == "LEPC" ||
         std::ranges::any_of(instruction.operands,
                             [](const Operand& own) { return own.is(TermKind::label); });
}

bool same_instruction(Arch arch, const Instruction& written, const Instruction& listed) {
  if (written.form == nullptr) return true;
  // A source may spell it in another way than the disassembler.
  const Instruction ours = decode(arch, final_word(written), written.offset);
  // Text shows neither PT nor UPT as a guard.
  const bool same_guard = ours.guard == listed.guard || (ours.guard.always() && listed.guard.always());
  if (!same_guard || opcode_text(ours) != opcode_text(listed)) return false;
  const OperandValues own = values_of(ours);
  const OperandValues other = values_of(listed);
  if (own.registers != other.registers) return false;
  // An offset of 0 is not written, so a relocation can also add a number.
  return has_code_address(arch, written) || own.numbers.size() < other.numbers.size() ||
         std::ranges::equal(own.numbers, other.numbers, same_number);
}

}  // namespace

bool names_kernel(const ProfileTable& table, std::string_view symbol) {
  return table.kernel.empty() || symbol.empty() || function_name(table.kernel) == function_name(symbol);
}

std::optional<CodeDifference> code_difference(const ProfileTable& table, const KernelAnalysis& analysis) {
  const Arch arch = analysis.kernel().arch;
  const size_t length = length_without_padding(analysis);
  const size_t common = std::min(length, table.rows.size());
  const std::vector<Instruction> listed = listed_instructions(table, common, arch);
  for (size_t index = 0; index < common; ++index) {
    if (index < listed.size() && same_instruction(arch, analysis[index], listed[index])) continue;
    return CodeDifference{index, fmt::format("at offset {:#x} the profile has `{}`, and the kernel `{}`",
                                             analysis[index].offset, table.rows[index].instruction,
                                             to_string(analysis[index]))};
  }
  if (common < length)
    return CodeDifference{
        common, fmt::format("the profile ends after {} of the kernel's {} instructions", common, length)};
  // The padding may be followed by functions that the kernel calls.
  const std::string_view next =
      length < table.rows.size() ? std::string_view(table.rows[length].instruction) : "NOP";
  if (next.starts_with("NOP") || next.starts_with("BRA")) return {};
  return CodeDifference{length, fmt::format("the profile goes on with `{}` where the kernel ends", next)};
}

}  // namespace warpsmith
