#include "core/amd/table.hpp"

#include <charconv>

#include "core/base/strings.hpp"

namespace warpsmith::amd_data {
std::string_view embedded_file(std::string_view name);
}

namespace warpsmith::amd {
namespace {

bool matches(std::string_view pattern, std::string_view name) {
  for (; !pattern.empty() && pattern[0] != '*'; pattern.remove_prefix(1), name.remove_prefix(1)) {
    if (name.empty() || (pattern[0] != '?' && pattern[0] != name[0])) return false;
  }
  if (pattern.empty()) return name.empty();
  for (size_t skipped = 0; skipped <= name.size(); ++skipped) {
    if (matches(pattern.substr(1), name.substr(skipped))) return true;
  }
  return false;
}

}  // namespace

std::vector<Row> read_table(std::string_view file) {
  std::vector<Row> rows;
  for (const std::string_view line : split(amd_data::embedded_file(file), '\n')) {
    if (trim(line).empty() || line[0] == '#') continue;
    for (std::string_view& cell : rows.emplace_back(split(line, '|'))) cell = trim(cell);
  }
  return rows;
}

std::vector<std::string_view> words_of(std::string_view cell) {
  std::vector<std::string_view> words = split(cell, ' ');
  std::erase(words, "");
  return words;
}

bool matches_any(std::string_view patterns, std::string_view name) {
  while (!patterns.empty()) {
    if (matches(take_until(patterns, ' '), name)) return true;
  }
  return false;
}

int number_in(std::string_view cell) {
  int number = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return number;
}

}  // namespace warpsmith::amd
