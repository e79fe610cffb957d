// Random words of a form.
#pragma once

#include <random>

#include "core/isa/arch.hpp"
#include "core/isa/form.hpp"

namespace warpsmith::learn {

using Random = std::mt19937_64;

// Bits 102 and 103 tag an instruction for the profiler, and change how nvdisasm lays out the line.
inline Word body_bits(Arch arch) {
  return arch.inline_control() ? bit_span(0, 102) | bit(104) : bit_span(0, 64);
}
inline Word opcode_bits(Arch arch) {
  return arch.inline_control() ? bit_span(0, 12) | bit(91) : bit_span(51, 13);
}
// Those of the opcode that tell a register operand from a constant or a number.
inline Word variant_bits(Arch arch) {
  return arch.inline_control() ? bit_span(9, 3) | bit(91) : bit_span(58, 5);
}
constexpr Word reuse_bits = bit_span(reuse_shift, 4);

Word random_word(Random& random);
std::vector<int> bits_of(Word mask);
// The word that has the bits of `value` at those positions.
Word spread(size_t value, const std::vector<int>& bits);
// `word` with `bits` in place of those under `mask`.
constexpr Word replace(Word word, Word mask, Word bits) { return (word & ~mask) | (bits & mask); }
std::vector<const Field*> fields_of(const Form& form);

// A word that the form matches, with a plain control code and random hidden bits; nothing if none turns up.
// Successive `turn`s go through every alternative of every choice. With `extremes`, fields often hold all
// zeros or all ones, where nvdisasm's text tends to change shape.
std::optional<Word> sample(Arch arch, const Form& form, Random& random, std::optional<size_t> turn = {},
                           bool extremes = false);
// How many turns that takes.
size_t turn_count(const Form& form);
// Random bits, with many bytes all zeros or all ones.
Word patchy_word(Random& random);

}  // namespace warpsmith::learn
