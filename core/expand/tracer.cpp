#include "core/expand/tracer.hpp"

#include <algorithm>
#include <climits>
#include <span>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/isa/register.hpp"

namespace warpsmith {
namespace {

// Keeps the time linear in scripts with very many lines alike.
constexpr size_t max_candidates = 256;

// Visits the runs of letters, and the numbers that stand alone, but not Perl's `$name`, `%d` and `\n`.
void for_each_word(std::string_view line, auto visit) {
  for (size_t at = 0; at < line.size();) {
    const size_t begin = at++;
    const char first = line[begin];
    const auto pass = [&](bool (*wanted)(char)) {
      while (at < line.size() && wanted(line[at])) ++at;
    };
    if (first == '$') {
      pass(is_word_character);
    } else if (first == '%' || first == '\\') {
      pass([](char c) { return is_digit(c) || c == '$' || c == '-'; });
      ++at;
    } else if (is_letter(first)) {
      pass(is_letter);
      visit(line.substr(begin, at - begin));
    } else if (is_digit(first)) {
      pass(is_digit);
      if (begin == 0 || !is_letter(line[begin - 1])) visit(line.substr(begin, at - begin));
    }
  }
}

// The first word that could be one, or empty.
std::string_view mnemonic_of(std::string_view line) {
  const auto fits = [](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c); };
  // A key or a variable may stand before the control code.
  if (const size_t colon = line.find(":-:"); colon != std::string_view::npos) line.remove_prefix(colon);
  for (std::string_view word; !(word = take_next_word(line)).empty();) {
    if (word.size() >= 3 && !is_digit(word[0]) && std::ranges::all_of(word, fits) && !parse_register(word)) {
      return word;
    }
  }
  return {};
}

std::bitset<256> words_of(std::string_view code) {
  std::bitset<256> words;
  for_each_word(
      code, [&](std::string_view word) { words.set(std::hash<std::string_view>()(word) % words.size()); });
  return words;
}

// As many as may be tried, starting with those of the script.
std::span<const size_t> nearest(const std::vector<size_t>& lines, size_t first_line_of_script) {
  if (lines.size() <= max_candidates) return lines;
  const size_t own = std::ranges::lower_bound(lines, first_line_of_script) - lines.begin();
  return std::span(lines).subspan(std::min(own, lines.size() - max_candidates), max_candidates);
}

}  // namespace

void Tracer::add_script(const SourceMap& map, Range body) {
  first_lines_.push_back(lines_.size());
  const std::string_view text = map.text();
  for (const std::string_view whole : split(slice(text, body), '\n')) {
    const std::string_view trimmed = trim(whole);
    Line line{.source = map.origin(range_of(text, trimmed.empty() ? whole : trimmed)).location,
              .script = first_lines_.size() - 1};
    // The files outlast the present text.
    if (!trimmed.empty()) line.text = slice(map.files()[line.source.file].text, line.source.range);
    if (!line.text.empty()) by_text_[line.text].push_back(lines_.size());
    const std::string_view code = without_comment(line.text);
    line.words = words_of(code);
    line.word_count = static_cast<int>(line.words.count());
    if (const std::string_view mnemonic = mnemonic_of(code); !mnemonic.empty()) {
      by_mnemonic_[mnemonic].push_back(lines_.size());
    }
    lines_.push_back(line);
  }
  if (lines_.size() == first_lines_.back()) lines_.push_back({map.origin(body).location});
}

FileRange Tracer::line_of(size_t script, size_t line) const {
  const size_t end = script + 1 < first_lines_.size() ? first_lines_[script + 1] : lines_.size();
  size_t index = std::min(first_lines_[script] + std::max<size_t>(line, 1), end) - 1;
  // Perl blames the end of a script for what is missing from it.
  while (index > first_lines_[script] && lines_[index].text.empty()) --index;
  return lines_[index].source;
}

// Of several lines that read the same, the one whose neighbours do too.
const Tracer::Line* Tracer::same_line(size_t script, const std::vector<std::string_view>& made, size_t index,
                                      const Line* previous) const {
  const auto next = [&](const Line* line) -> const Line* {
    while (++line != lines_.data() + lines_.size()) {
      if (!line->text.empty()) return line;
    }
    return nullptr;
  };
  const Line* expected = previous != nullptr ? next(previous) : nullptr;
  if (expected != nullptr && expected->text == made[index]) return expected;
  const auto found = by_text_.find(made[index]);
  if (found == by_text_.end()) return nullptr;

  const Line* best = nullptr;
  size_t best_score = 0;
  for (const size_t candidate : nearest(found->second, first_lines_[script])) {
    size_t score = lines_[candidate].script == script ? 100 : 0;
    const Line* line = &lines_[candidate];
    for (size_t at = index; at < std::min(made.size(), index + 32); ++at, ++score, line = next(line)) {
      if (line == nullptr || line->text != made[at]) break;
    }
    if (score > best_score) {
      best = &lines_[candidate];
      best_score = score;
    }
  }
  return best;
}

const Tracer::Line* Tracer::similar_line(size_t script, std::string_view mnemonic, const Words& words) const {
  const Line* best = nullptr;
  int best_score = INT_MIN;
  const auto consider = [&](const Line& line) {
    const auto common = static_cast<int>((line.words & words).count());
    if (common == 0) return;
    const int score = 4 * common - line.word_count + (line.script == script ? 6 : 0);
    if (score > best_score) {
      best = &line;
      best_score = score;
    }
  };
  const size_t first = first_lines_[script];
  if (const auto found = by_mnemonic_.find(mnemonic); found != by_mnemonic_.end()) {
    for (const size_t candidate : nearest(found->second, first)) consider(lines_[candidate]);
    if (best != nullptr && best->script == script) return best;
  }
  // The mnemonic may come from a variable.
  for (size_t at = first; at < std::min(lines_.size(), first + max_candidates); ++at) {
    if (lines_[at].script == script) consider(lines_[at]);
  }
  return best;
}

std::vector<TracedLine> Tracer::trace(size_t script, std::string_view output) const {
  if (output.find_first_of(";\n") == std::string_view::npos) return {};
  std::vector<std::string_view> made;
  for (std::string_view rest = output; !rest.empty();) {
    if (const std::string_view line = trim(take_until(rest, '\n')); !line.empty()) made.push_back(line);
  }
  const Line* opening = &lines_[first_lines_[script]];
  while (opening->text.empty() && opening != &lines_.back()) ++opening;

  // A loop makes many lines with the same words.
  std::unordered_map<std::string_view, std::unordered_map<Words, const Line*>> answers;
  const auto similar = [&](std::string_view code) {
    const std::string_view mnemonic = mnemonic_of(code);
    const auto [answer, added] = answers[mnemonic].try_emplace(words_of(code));
    if (added) answer->second = similar_line(script, mnemonic, answer->first);
    return answer->second;
  };

  std::vector<TracedLine> traced;
  std::unordered_map<const Line*, size_t> first_use;
  const Line* previous = nullptr;
  for (size_t index = 0; index < made.size(); ++index) {
    previous = same_line(script, made, index, previous);
    const Line* line = previous != nullptr ? previous : similar(without_comment(made[index]));
    if (line == nullptr) line = opening;
    const auto [first, only] = first_use.try_emplace(line, index);
    traced.push_back(
        {range_of(output, made[index]), line->source, previous != nullptr, only && line->script == script});
    if (!only) traced[first->second].only = false;
  }
  return traced;
}

}  // namespace warpsmith
