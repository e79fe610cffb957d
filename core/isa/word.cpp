#include "core/isa/word.hpp"

#include <fmt/format.h>

namespace warpsmith {

std::string to_hex(Word word) { return fmt::format("{:x}", word); }

std::optional<Word> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  if (text.empty() || text.size() > 32) return {};
  Word word = 0;
  for (const char digit : text) {
    const unsigned decimal = digit - '0', letter = (digit | ('a' - 'A')) - 'a';
    if (decimal > 9 && letter > 5) return {};
    word = word << 4 | (decimal <= 9 ? decimal : letter + 10);
  }
  return word;
}

}  // namespace warpsmith
