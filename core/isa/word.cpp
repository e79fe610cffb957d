#include "core/isa/word.hpp"

#include <fmt/format.h>

#include <charconv>

namespace warpsmith {

std::string to_hex(Word word) { return fmt::format("{:x}", word); }

std::optional<Word> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  if (text.empty() || text.size() > 32) return {};
  Word word = 0;
  for (const char& digit : text) {
    unsigned value = 0;
    if (std::from_chars(&digit, &digit + 1, value, 16).ec != std::errc{}) return {};
    word = word << 4 | value;
  }
  return word;
}

}  // namespace warpsmith
