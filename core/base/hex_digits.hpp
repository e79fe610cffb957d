// Numbers in hex, for text that is printed by the megabyte.
#pragma once

#include <cstdint>
#include <span>

namespace warpsmith {

// Fills them with the lowest digits of the value.
template <class Letter>
void put_hex_digits(std::span<Letter> digits, uint64_t value) {
  for (size_t at = digits.size(); at-- > 0; value >>= 4) digits[at] = "0123456789abcdef"[value & 15];
}

}  // namespace warpsmith
