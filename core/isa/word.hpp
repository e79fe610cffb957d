// An instruction's bits. One layout serves every architecture: a 64-bit instruction lies in bits 0-63, and
// its 21 control bits lie in bits 105-125, where the 128-bit instructions have theirs.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

__extension__ using Word = unsigned __int128;

constexpr int control_shift = 105;
constexpr int reuse_shift = 122;

constexpr Word bit(int position) { return Word{1} << position; }
constexpr Word bit_span(int first, int count) { return (bit(count) - 1) << first; }
constexpr uint64_t low_half(Word word) { return static_cast<uint64_t>(word); }
constexpr uint64_t high_half(Word word) { return static_cast<uint64_t>(word >> 64); }
constexpr bool has_bit(Word word, int position) {
  return ((position < 64 ? low_half(word) : high_half(word)) >> (position & 63) & 1) != 0;
}
constexpr Word make_word(uint64_t high, uint64_t low) { return Word{high} << 64 | low; }
constexpr int count_bits(Word word) { return std::popcount(low_half(word)) + std::popcount(high_half(word)); }

// A well-mixed number of that many bits.
constexpr size_t hash_word(Word word, int bits) {
  const uint64_t mixed = (low_half(word) ^ high_half(word) * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> (64 - bits);
}

// Stall, yield, scoreboards and wait mask; not the reuse bits, which belong to operands.
constexpr Word control_mask = bit_span(control_shift, 17);

// Without "0x" or leading zeros.
std::string to_hex(Word word);
// Up to 32 hex digits, with or without "0x".
std::optional<Word> parse_hex(std::string_view text);

}  // namespace warpsmith
