#include <fmt/format.h>

#include <cmath>

#include "core/codec/borrowed.hpp"
#include "core/codec/codec.hpp"
#include "core/codec/explain.hpp"
#include "core/codec/match.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/program/parameters.hpp"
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

// The name of a descriptor term that the text lacks.
Symbol stand_in() {
  static const Symbol name("unknown descriptor");
  return name;
}

// The instruction with URZ standing in for a descriptor that nvdisasm would not have printed, if it needs
// one.
std::optional<Instruction> with_stand_in_descriptor(Arch arch, Instruction& instruction) {
  const Operand* address = arch.sm / 10 == 8 ? pair_address(instruction) : nullptr;
  if (address == nullptr || address->terms[0].suffix != "64") return {};
  Instruction completed = instruction;
  attach_descriptor(completed, {RegisterFile::uniform, Register::constant});
  completed.operands[address - instruction.operands.data()].terms[0].name = stand_in();
  const FormMatch found =
      match(arch, InstructionSet::of(arch).forms(instruction.mnemonic), completed, ModifierOrder::any);
  completed.form = found.form;
  completed.word = found.word;
  return found ? std::optional(completed) : std::nullopt;
}

// A line that lacks only its descriptor is good enough to check, but not to assemble.
std::optional<EncodeError> missing_descriptor(Arch arch, Instruction& instruction) {
  if (std::optional<Instruction> completed = with_stand_in_descriptor(arch, instruction))
    instruction = std::move(*completed);
  const auto address = std::ranges::find(instruction.operands, stand_in(),
                                         [](const Operand& own) { return own.terms[0].name; });
  if (address == instruction.operands.end()) return {};
  return EncodeError{
      "hidden-bits", address->range,
      fmt::format("on {} this access needs its descriptor register, which nvdisasm does not print: add "
                  "`.desc URn` after the `;`, where URn and the next hold c[0x0][{:#x}], or take the "
                  "line from `warpsmith extract`",
                  arch.name(), descriptor_offset(arch).value_or(0))};
}

bool text_is_ambiguous(Arch arch, Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, is_nan) || with_stand_in_descriptor(arch, instruction);
}

// Hidden bits may pick among encodings of the same text, but never change the text.
bool reads_alike(Arch arch, Word plain, Word changed, uint32_t offset) {
  const Instruction after = decode(arch, changed, offset);
  const Instruction before = decode(arch, plain, offset);
  const auto same_terms = [](const Operand& a, const Operand& b) {
    return std::ranges::equal(a.terms, b.terms, {}, &Term::reg, &Term::reg);
  };
  return after.form != nullptr && to_string(before) == to_string(after) &&
         std::ranges::equal(before.operands, after.operands, same_terms);
}

Word writable_bits(Arch arch) {
  return arch.inline_control() ? ~control_mask : bit_span(0, 64) | bit_span(reuse_shift, 4);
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

// nvdisasm leaves out an offset of 0, but for some rare modifiers the tables have only the form that shows
// one.
bool encode_with_zero_offset(Arch arch, std::span<const Form> forms, Instruction& instruction) {
  for (size_t at = 0; at < instruction.operands.size(); ++at) {
    const Operand& address = instruction.operands[at];
    if (!address.is_address() || !address.space.empty() || address.terms.full() ||
        address.terms.back().kind != TermKind::reg)
      continue;
    Instruction longer = instruction;
    longer.operands[at].terms.push_back({.kind = TermKind::integer, .bracket = 1});
    const FormMatch found = match(arch, forms, longer, ModifierOrder::any);
    if (!found) continue;
    instruction = std::move(longer);
    instruction.form = found.form;
    instruction.word = found.word;
    return true;
  }
  return false;
}

}  // namespace

std::optional<EncodeError> encode(Arch arch, Instruction& instruction) {
  instruction.form = nullptr;
  if (instruction.mnemonic.empty()) return check_word_size(arch, instruction, instruction.word, ".inst");
  if (needs_sm_52(arch, instruction)) arch = {52};
  const std::span<const Form> forms = InstructionSet::of(arch).forms(instruction.mnemonic);
  FormMatch found = match(arch, forms, instruction);
  if (!found) {
    adopt_table_spelling(forms, instruction);
    found = match(arch, forms, instruction);
  }
  if (!found) found = match(arch, forms, instruction, ModifierOrder::any);
  if (found) {
    instruction.form = found.form;
    instruction.word = found.word;
  }
  // Some accesses read alike with and without a descriptor. `.bits` says that there is none.
  if (!found || !instruction.hidden_bits) {
    if (std::optional<EncodeError> error = missing_descriptor(arch, instruction);
        error && instruction.form != nullptr)
      return error;
  }
  if (!found && !encode_with_zero_offset(arch, forms, instruction)) return explain_failure(arch, instruction);
  return apply_hidden_bits(arch, instruction);
}

void keep_hidden_bits(Arch arch, Instruction& instruction) {
  if (instruction.form == nullptr) return;
  keep_hidden_bits(arch, instruction,
                   match(arch, InstructionSet::of(arch).forms(instruction.mnemonic), instruction));
}

void keep_hidden_bits(Arch arch, Instruction& instruction, const FormMatch& found) {
  if (found && found.word == (instruction.word & ~control_mask) && !text_is_ambiguous(arch, instruction))
    return;
  if (found && reads_alike(arch, found.word, instruction.word, instruction.offset)) {
    instruction.hidden_bits = (found.word ^ instruction.word) & ~control_mask;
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
  const FormMatch written = match(arch, forms, instruction);
  if (!written || instruction.hidden_bits) return;
  if (!text_is_ambiguous(arch, instruction) && ((written.word ^ listed) & ~control_mask) == 0) return;
  // An edit of registers or numbers leaves the hidden bits valid, as long as the form is the same.
  keep_hidden_bits(arch, original);
  if (original.hidden_bits && written.form == match(arch, forms, original).form &&
      std::ranges::equal(instruction.operands, original.operands, {}, is_nan, is_nan) &&
      reads_alike(arch, written.word, written.word ^ *original.hidden_bits, instruction.offset)) {
    instruction.hidden_bits = original.hidden_bits;
  }
}

}  // namespace warpsmith
