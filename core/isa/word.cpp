#include "core/isa/word.hpp"

#include <fmt/format.h>

#include <array>

namespace warpsmith {

std::string to_hex(Word word) { return fmt::format("{:x}", word); }

std::optional<Word> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  if (text.empty() || text.size() > 32) return {};
  static constexpr uint8_t no_digit = 16;
  static constexpr auto values = [] {
    std::array<uint8_t, 256> all{};
    all.fill(no_digit);
    for (uint8_t value = 0; value < no_digit; ++value)
      all[static_cast<uint8_t>("0123456789abcdef"[value])] =
          all[static_cast<uint8_t>("0123456789ABCDEF"[value])] = value;
    return all;
  }();
  Word word = 0;
  for (const unsigned char digit : text) {
    if (values[digit] == no_digit) return {};
    word = word << 4 | values[digit];
  }
  return word;
}

}  // namespace warpsmith
