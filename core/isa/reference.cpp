#include "core/isa/reference.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/base/strings.hpp"

namespace warpsmith {

namespace isa_data {
std::string_view embedded_file(std::string_view name);
}

namespace {

using Row = std::vector<std::string_view>;

std::vector<Row> read_rows(std::string_view file) {
  std::vector<Row> rows;
  for (const std::string_view line : split(isa_data::embedded_file(file), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    for (std::string_view& field : rows.emplace_back(split(line, '|'))) field = trim(field);
  }
  return rows;
}

struct Entry {
  std::string_view base;  // the mnemonic whose modifiers it has
  std::string title;
  std::string_view operands;
  std::string description;
};
using Entries = std::map<std::string_view, Entry>;

Entry uniform_variant(Entry entry) {
  entry.title += " (uniform)";
  entry.description += " This form runs once for the whole warp, on uniform registers and predicates.";
  return entry;
}

Entry immediate_variant(Entry entry) {
  entry.title += " (32-bit immediate)";
  entry.description += " In this form one source is a full 32-bit immediate.";
  return entry;
}

Entries read_mnemonics() {
  Entries entries;
  for (const Row& row : read_rows("mnemonics.txt")) {
    std::string_view names = row[0];
    const std::string_view variant = row.size() == 1 ? take_until(names, ' ') : "";
    for (const std::string_view name : split(names, ' ')) {
      if (variant == "uniform") {
        entries[name] = uniform_variant(entries.at(name.substr(1)));
      } else if (variant == "immediate") {
        entries[name] =
            immediate_variant(entries.at(name.substr(0, name.size() - (name.ends_with("_32I") ? 4 : 3))));
      } else {
        entries[name] = {name, std::string(row.at(1)), row.at(2), std::string(row.at(3))};
      }
    }
  }
  return entries;
}

const Entry* find_entry(std::string_view mnemonic) {
  static const Entries entries = read_mnemonics();
  const auto found = entries.find(to_upper(mnemonic));
  return found == entries.end() ? nullptr : &found->second;
}

using Patterns = std::vector<std::string>;

struct Meaning {
  Patterns names;
  Patterns mnemonics;
  std::string_view text;
};

std::vector<Meaning> read_meanings(std::string_view file) {
  std::map<std::string_view, Patterns> lists;
  const auto patterns = [&](std::string_view words) {
    Patterns result;
    for (const std::string_view word : split(words, ' ')) {
      if (word.starts_with('$')) {
        result.insert(result.end(), lists.at(word).begin(), lists.at(word).end());
      } else {
        result.emplace_back(word);
      }
    }
    return result;
  };
  std::vector<Meaning> meanings;
  for (Row& row : read_rows(file)) {
    if (row.size() == 1) {
      const std::string_view name = trim(take_until(row[0], '='));
      lists[name] = patterns(trim(row[0]));
    } else {
      meanings.push_back({patterns(row[0]), patterns(row.size() == 3 ? row[1] : "*"), row.back()});
    }
  }
  return meanings;
}

bool matches(const Patterns& patterns, const std::string& word) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), word.c_str(), 0) == 0; });
}

std::string_view find_meaning(const std::vector<Meaning>& meanings, std::string_view name,
                              const std::string& mnemonic) {
  const std::string upper = to_upper(name);
  for (const Meaning& meaning : meanings) {
    if (matches(meaning.names, upper) && matches(meaning.mnemonics, mnemonic)) return meaning.text;
  }
  return {};
}

}  // namespace

std::optional<MnemonicReference> mnemonic_reference(std::string_view mnemonic) {
  const Entry* entry = find_entry(mnemonic);
  if (!entry) return std::nullopt;
  return MnemonicReference{entry->title, entry->operands, entry->description};
}

std::string_view modifier_reference(std::string_view mnemonic, std::string_view modifier) {
  static const std::vector<Meaning> meanings = read_meanings("modifiers.txt");
  const Entry* entry = find_entry(mnemonic);
  return entry ? find_meaning(meanings, modifier, std::string(entry->base)) : "";
}

std::string_view special_register_reference(std::string_view name) {
  static const std::vector<Meaning> meanings = read_meanings("special_registers.txt");
  return find_meaning(meanings, name, "");
}

}  // namespace warpsmith
