// Fits an instruction's text to the forms of its mnemonic. For the encoder and its error messages.
#pragma once

#include <span>

#include "core/codec/sites.hpp"

namespace warpsmith {

struct FormMatch {
  const Form* form = nullptr;
  Word word = 0;  // without a control code

  explicit operator bool() const { return form != nullptr; }
};

enum class ModifierOrder : uint8_t { as_printed, any };

// The first form that can encode the instruction.
FormMatch match(Arch arch, std::span<const Form> forms, const Instruction& instruction,
                ModifierOrder order = ModifierOrder::as_printed);
// Whether match() takes the own form and choices of an instruction as it was decoded, whatever its guard,
// registers and numbers, if those fit.
bool has_first_choices(Arch arch, const Instruction& decoded);
// Forms overlap, and one is tested against nvdisasm only on the words that it decodes. Elsewhere the form
// that does decode them has the say.
bool read_otherwise(Arch arch, const Form& form, Word word);
// keep_hidden_bits(), given what match() makes of the instruction.
void keep_hidden_bits(Arch arch, Instruction& instruction, const FormMatch& found);
// Whether the form has a place for each of the modifiers, in any order, and needs no other.
bool modifiers_fit(const Form& form, const Instruction& instruction);
// The bits that hold a term, or nothing if it does not fit the field.
std::optional<Word> term_bits(Arch arch, const Instruction& instruction, const Operand& operand,
                              const Term& term, const TermForm& form);
bool guard_fits(const Form& form, Guard guard);
// Whether the term is of the slot's kind and in its bracket, whatever its value.
bool term_fits(const TermForm& slot, const Term& term);

using Forms = std::vector<const Form*>;

// Keeps the forms that pass, unless none does.
template <class Test>
bool narrow(Forms& forms, Test test) {
  if (std::ranges::none_of(forms, test)) return false;
  std::erase_if(forms, [&](const Form* form) { return !test(form); });
  return true;
}

}  // namespace warpsmith
