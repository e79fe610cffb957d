// The parts of an instruction's text, seen as the sites of a form. For the codec and the table generator.
#pragma once

#include "core/isa/arch.hpp"
#include "core/isa/form.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// The word at an operand site, or the empty symbol. A term's value comes as its text.
Symbol token_at(const Instruction& instruction, Site site);
void set_token(Instruction& instruction, Site site, Symbol token);
// The flags of the sites where the text has a sign, bars, a suffix or a reuse flag.
Word decorated_sites(const Instruction& instruction);
uint64_t shape_of(const Instruction& instruction);

// The word as `form` reads it, which must match it, before aliases are applied.
Instruction decode_as(Arch arch, const Form& form, Word word, uint32_t offset);
// What a relative address counts from: the end of the instruction.
inline int64_t relative_base(Arch arch, uint32_t offset) { return int64_t{offset} + arch.word_bytes(); }

}  // namespace warpsmith
