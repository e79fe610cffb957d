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
// The term at a site of the part `value`, as a pattern: "R", "imm", "SR_CLOCKLO…".
std::string term_pattern(const Form& form, Site site);
// A text for each term, in the operand's brackets.
std::string join_terms(const OperandForm& operand, std::span<const std::string> terms);
// The operand as a pattern: "R", "c[imm][imm]", "[R+imm]".
std::string pattern_text(const Form& form, size_t operand);

}  // namespace warpsmith
