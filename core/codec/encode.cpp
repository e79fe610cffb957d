#include <fmt/format.h>

#include <cmath>

#include "core/codec/codec.hpp"
#include "core/codec/explain.hpp"
#include "core/codec/match.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

bool is_nan(const Operand& operand) {
  return operand.is(TermKind::real) && std::isnan(operand.terms[0].real());
}

Operand* pair_address(Instruction& instruction) {
  // LDGSTS has two addresses, and the global one is the last.
  const auto found = std::find_if(instruction.operands.rbegin(), instruction.operands.rend(),
                                  [](const Operand& operand) { return operand.is_address(); });
  return found != instruction.operands.rend() && found->space.empty() && !found->terms.full() ? &*found
                                                                                              : nullptr;
}

bool hides_descriptor(const Form& form) {
  return std::ranges::any_of(
      form.operands, [](const OperandForm& operand) { return (operand.style & hidden_descriptor) != 0; });
}

// A line that lacks only its descriptor is good enough to check, with URZ standing in, but not to assemble.
std::optional<EncodeError> encode_without_descriptor(Arch arch, std::span<const Form> forms,
                                                     Instruction& instruction) {
  Instruction completed = instruction;
  if (!attach_descriptor(completed, {RegisterFile::uniform, Register::constant})) return {};
  const Match found = match(arch, forms, completed, ModifierOrder::any);
  if (!found || !hides_descriptor(*found.form)) return {};
  const Operand address = *pair_address(instruction);
  instruction = completed;
  instruction.form = found.form;
  instruction.word = found.word;
  return EncodeError{
      "hidden-bits", address.range,
      fmt::format(
          "on {} this access needs its descriptor register, which nvdisasm does not print: write "
          "desc[URn]{}, where URn and the next hold c[0x0][0x118], or take the line from `warpsmith extract`",
          arch.name(), to_string(address))};
}

// Hidden bits may pick among encodings of the same text, but never change the text.
bool reads_alike(Arch arch, Word plain, Word changed, uint32_t offset) {
  const Instruction after = decode(arch, changed, offset);
  return after.form != nullptr && to_string(decode(arch, plain, offset)) == to_string(after);
}

Word writable_bits(Arch arch) {
  return arch.wide() ? ~control_mask : bit_span(0, 64) | bit_span(reuse_shift, 4);
}

std::optional<EncodeError> check_word_size(Arch arch, const Instruction& instruction, Word bits,
                                           std::string_view directive) {
  if ((bits & ~writable_bits(arch) & ~control_mask) == 0) return {};
  return EncodeError{
      "bad-bits", instruction.source.whole,
      fmt::format("{} sets bits that an {} instruction does not have", directive, arch.name())};
}

std::optional<EncodeError> apply_hidden_bits(Arch arch, Instruction& instruction) {
  if (!instruction.hidden_bits) {
    const auto nan = std::ranges::find_if(instruction.operands, is_nan);
    if (nan == instruction.operands.end()) return {};
    return EncodeError{"hidden-bits", nan->range,
                       "NaN stands for many bit patterns: write the one that you mean in hex, such as "
                       "0x7fc00000, or take the line from `warpsmith extract`"};
  }
  const Word hidden = *instruction.hidden_bits;
  if (std::optional<EncodeError> error = check_word_size(arch, instruction, hidden, ".bits")) return error;
  if ((hidden & control_mask) != 0 ||
      !reads_alike(arch, instruction.word, instruction.word ^ hidden, instruction.offset)) {
    return EncodeError{
        "bad-bits", instruction.source.whole,
        fmt::format(
            ".bits 0x{} would change what this line says; it was made for another instruction, so remove it",
            to_hex(hidden))};
  }
  instruction.word ^= hidden;
  return {};
}

}  // namespace

std::optional<EncodeError> encode(Arch arch, Instruction& instruction) {
  instruction.form = nullptr;
  if (instruction.mnemonic.empty()) return check_word_size(arch, instruction, instruction.word, ".inst");
  const std::span<const Form> forms = InstructionSet::of(arch).forms(instruction.mnemonic);
  Match found = match(arch, forms, instruction);
  if (!found) {
    adopt_table_spelling(forms, instruction);
    found = match(arch, forms, instruction);
  }
  if (!found) found = match(arch, forms, instruction, ModifierOrder::any);
  if (!found) {
    std::optional<EncodeError> error = encode_without_descriptor(arch, forms, instruction);
    return error ? error : explain_failure(arch, instruction);
  }
  instruction.form = found.form;
  instruction.word = found.word;
  return apply_hidden_bits(arch, instruction);
}

void keep_hidden_bits(Arch arch, Instruction& instruction) {
  if (instruction.form == nullptr) return;
  const Match found = match(arch, InstructionSet::of(arch).forms(instruction.mnemonic), instruction);
  const Word hidden = (found.word ^ instruction.word) & ~control_mask;
  if (found && hidden == 0 && std::ranges::none_of(instruction.operands, is_nan)) return;
  if (found && reads_alike(arch, found.word, instruction.word, instruction.offset)) {
    instruction.hidden_bits = hidden;
    return;
  }
  // Text that would not give this word back must not stand for it.
  instruction = {.control = instruction.control,
                 .offset = instruction.offset,
                 .word = instruction.word,
                 .annotations = instruction.annotations};
}

bool attach_descriptor(Instruction& instruction, Register descriptor) {
  Operand* address = pair_address(instruction);
  if (address == nullptr) return false;
  for (Term& term : address->terms) term.bracket = 2;
  address->terms.insert(0, Term::of(descriptor));
  address->terms[0].bracket = 1;
  address->space = Symbol("desc");
  address->style |= hidden_descriptor;
  return true;
}

void adopt_hidden_bits(Arch arch, Instruction& instruction, Word listed) {
  Instruction original = decode(arch, listed, instruction.offset);
  if (original.form == nullptr || original.mnemonic != instruction.mnemonic) return;
  for (size_t i = 0; i < std::min(original.operands.size(), instruction.operands.size()); ++i) {
    const Operand& theirs = original.operands[i];
    Operand& ours = instruction.operands[i];
    if ((theirs.style & hidden_descriptor) != 0) attach_descriptor(instruction, theirs.terms[0].reg);
    if (original.control.yield && theirs.reuse && ours.is(TermKind::reg) &&
        ours.terms[0].reg == theirs.terms[0].reg)
      ours.reuse = true;
  }
  const std::span<const Form> forms = InstructionSet::of(arch).forms(instruction.mnemonic);
  const Match written = match(arch, forms, instruction);
  if (!written || instruction.hidden_bits) return;
  const bool has_nan = std::ranges::any_of(instruction.operands, is_nan);
  if (!has_nan && ((written.word ^ listed) & ~control_mask) == 0) return;
  // An edit of registers or numbers leaves the hidden bits valid, as long as the form is the same.
  keep_hidden_bits(arch, original);
  if (original.hidden_bits && written.form == match(arch, forms, original).form &&
      std::ranges::equal(instruction.operands, original.operands, {}, is_nan, is_nan) &&
      reads_alike(arch, written.word, written.word ^ *original.hidden_bits, instruction.offset)) {
    instruction.hidden_bits = original.hidden_bits;
  }
}

}  // namespace warpsmith
