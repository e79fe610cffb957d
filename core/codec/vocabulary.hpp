// The words that a mnemonic's forms know.
#pragma once

#include <span>

#include "core/isa/form.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// The words at one site, or at every site of one part. Sorted, with no repeats.
std::vector<std::string_view> words_at(std::span<const Form* const> forms, Site site);
std::vector<std::string_view> words_of(std::span<const Form> forms, Site::Part part);
// Respells modifiers, suffixes and names that differ from the tables' only in case.
void adopt_table_spelling(std::span<const Form> forms, Instruction& instruction);
// The operand as a pattern: "R", "c[imm][imm]", "[R+imm]".
std::string pattern_text(const Form& form, size_t operand);

}  // namespace warpsmith
