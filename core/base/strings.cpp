#include "core/base/strings.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

namespace warpsmith {
namespace {

char upper(char letter) { return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter; }

// Ignores case, and counts swapping two neighbours as one edit. It gives up at `limit`. `rows` is for its
// use.
size_t edit_distance(std::string_view a, std::string_view b, size_t limit, std::vector<size_t>& rows) {
  const size_t width = b.size() + 1;
  rows.resize(std::max(rows.size(), 3 * width));
  size_t *older = rows.data(), *previous = older + width, *row = previous + width;
  std::iota(row, row + width, 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, previous);
    std::swap(previous, row);
    size_t least = row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const auto same = [&](size_t one, size_t other) { return upper(a[i - one]) == upper(b[j - other]); };
      row[j] = std::min(std::min(previous[j], row[j - 1]) + 1, previous[j - 1] + (same(1, 1) ? 0 : 1));
      if (i > 1 && j > 1 && same(1, 2) && same(2, 1)) row[j] = std::min(row[j], older[j - 2] + 1);
      least = std::min(least, row[j]);
    }
    if (least >= limit) return limit;
  }
  return row[b.size()];
}

// A bit for each character, whatever its case. An edit changes at most two.
uint32_t characters_of(std::string_view word) {
  uint32_t bits = 0;
  for (const char letter : word) bits |= 1U << (letter & 31);
  return bits;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  const bool ends_empty = text.ends_with(separator);
  while (!text.empty()) pieces.push_back(take_until(text, separator));
  if (ends_empty) pieces.emplace_back();
  return pieces;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, upper, upper);
}

std::string join_words(const std::vector<std::string>& words, std::string_view conjunction) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 < words.size() ? ", " : " " + std::string(conjunction) + " ";
    text += words[i];
  }
  return text;
}

std::string_view closest_word(std::string_view word, const std::vector<std::string_view>& candidates) {
  const uint32_t characters = characters_of(word);
  std::vector<size_t> rows;
  std::string_view best;
  size_t limit = std::min<size_t>(2 + word.size() / 5, 4);
  for (const std::string_view candidate : candidates) {
    if (candidate.size() + limit <= word.size() || word.size() + limit <= candidate.size()) continue;
    if (std::cmp_greater(std::popcount(characters ^ characters_of(candidate)) + 2, 2 * limit)) continue;
    const size_t distance = edit_distance(word, candidate, limit, rows);
    if (distance < limit) {
      limit = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace warpsmith
