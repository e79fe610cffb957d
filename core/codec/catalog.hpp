// What an architecture's tables offer, for completion, hover and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/isa/reference.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// All results are sorted and free of repeats, except where an order is stated.
std::vector<std::string_view> mnemonics(Arch arch);
std::vector<Arch> archs_with(std::string_view mnemonic);
// The modifiers that may come next after those of `written`.
std::vector<std::string_view> next_modifiers(Arch arch, const Instruction& written);

// The mnemonic and modifiers of a text such as "hgmma.64x128x16", as far as an instruction has room for them.
// Those that the tables know get their spelling, which the functions below expect.
Instruction read_opcode(Arch arch, std::string_view text);
inline Opcode opcode_of(const Instruction& instruction) {
  return {instruction.mnemonic, instruction.modifiers};
}

// For each of the form's choices of modifiers, the alternatives that leave room for those of `written`, in
// their order. Empty if the form cannot have them.
using ModifierChoices = std::vector<std::vector<std::span<const Symbol>>>;
std::optional<ModifierChoices> modifier_choices(const Form& form, const Instruction& written);

// Commonest first: the forms with just the modifiers of `written`, or else those that have them among others,
// or else all of the mnemonic.
std::vector<const Form*> forms_with_modifiers(Arch arch, const Instruction& written);
// Those of them that also suit its operands. The last operand may lack terms, and a name may stand for any.
std::vector<const Form*> forms_with_operands(std::vector<const Form*> forms, const Instruction& written);

// {"R", "R", "c[imm][imm]"}.
std::vector<std::string> operand_patterns(const Form& form);
// One such list for each shape, in the order of the forms.
std::vector<std::vector<std::string>> signatures(std::span<const Form* const> forms);

struct EncodedPart {
  std::string what;  // "operand 2", ".FTZ", "guard"
  std::string bits;  // "32-39"
  uint64_t value = 0;
};
// Where the parts of a decoded or encoded instruction lie in its word.
std::vector<EncodedPart> encoded_parts(const Instruction& instruction);

}  // namespace warpsmith
