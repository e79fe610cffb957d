// The assembler's words and constant expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace warpsmith::amd {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v'; }
constexpr bool is_word_character(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '.' || c == '$';
}

void skip_blanks(std::string_view& text);
// Removes and returns the word or number that starts the text, after any blanks.
std::string_view take_word(std::string_view& text);
// Removes `token` if it starts the text, after any blanks.
bool take_token(std::string_view& text, std::string_view token);

// Those whose values are known.
using Symbols = std::unordered_map<std::string_view, int64_t>;

// Removes the expression that starts the text. Empty if it is malformed or has an unknown symbol.
std::optional<int64_t> take_expression(std::string_view& text, const Symbols& symbols);
// The same if the expression is all of the text.
std::optional<int64_t> evaluate(std::string_view text, const Symbols& symbols);

}  // namespace warpsmith::amd
