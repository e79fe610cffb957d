// Telling UTF-8 from other bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace warpsmith {

// The bytes of the character beyond ASCII that starts the text, or 0 if none does.
inline size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const size_t size = std::countl_one(first);
  if (size < 2 || size > 4 || size > text.size()) return 0;
  uint32_t code = first & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  return code >= least && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 ? size : 0;
}

}  // namespace warpsmith
