// Decoding and encoding: the instruction tables, read in either direction. Thread-safe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Whether decoding also does what keep_hidden_bits() does, which is quicker than doing that afterwards.
enum class HiddenBits : uint8_t { dropped, kept };

// A word that no form matches becomes `.inst`. Relative code addresses become label terms with a value
// and no name. `hidden_bits` stays unset: see keep_hidden_bits().
Instruction decode(Arch arch, Word word, uint32_t offset);
// The same, into a new instruction or over one that is as it was decoded, whose memory it then uses again.
void decode_into(Arch arch, Word word, uint32_t offset, HiddenBits hidden, Instruction& instruction);
// Sets `hidden_bits` so that the decoded instruction encodes to its word again. Needed only before printing
// it as source or encoding it.
void keep_hidden_bits(Arch arch, Instruction& instruction);

struct EncodeError {
  // unknown-instruction, unknown-modifier, bad-operand or bad-bits; or hidden-bits, which still sets the
  // form: the text is valid, but does not say all that the word must hold.
  std::string_view code;
  Range range;
  std::string message;
  std::string replacement;  // for `range`, if a misspelling is likely
};

// Sets `form` and `word`, and gives modifiers, suffixes and names the case that the tables have. Label terms
// must have their values. A label's value in a plain integer field is its offset, except in BRX and BRXU,
// where it is the base that the register is added to.
std::optional<EncodeError> encode(Arch arch, Instruction& instruction);

// For a line of a listing: takes from `listed` what the text hides (descriptor, NaN payload, reuse flags
// under Y, other bits), as far as the text still agrees with it. Call it before labels replace addresses,
// with `offset` as listed. The control code is left alone.
void adopt_hidden_bits(Arch arch, Instruction& instruction, Word listed);
// Gives the instruction's `[Rn.64]` operand a descriptor, as `.desc URn` does. False if it has no such
// operand.
bool attach_descriptor(Instruction& instruction, Register descriptor);

// Gives each instruction its offset and each label term its value. Reports undefined-label and
// duplicate-label.
void lay_out(Kernel& kernel, Diagnostics& out);
// lay_out(), then encode() of every instruction, with each failure reported.
void encode_kernel(Kernel& kernel, Diagnostics& out);

// The words of a code section, each with its control bits. Throws Error if the size is no whole number of
// them.
std::vector<Word> unpack_words(Arch arch, std::string_view code);
// The reverse. Before sm_70 the count must be a multiple of 3.
std::string pack_words(Arch arch, const std::vector<Word>& words);
std::vector<Instruction> decode_code(Arch arch, std::string_view code,
                                     HiddenBits hidden = HiddenBits::dropped);
// The word of a decoded or encoded instruction, with its present control code.
Word final_word(const Instruction& instruction);

}  // namespace warpsmith
