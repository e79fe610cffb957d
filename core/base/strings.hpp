// Small string helpers.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

std::string_view trim(std::string_view text);
// The pieces between separators, empty ones included; none for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
// Removes and returns the text up to the next separator, which is dropped.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
// "a", "a or b", "a, b or c".
std::string join_words(const std::vector<std::string>& words, std::string_view conjunction);
// The candidate that `word` is most likely a misspelling of, or empty.
std::string_view closest_word(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace warpsmith
