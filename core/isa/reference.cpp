#include "core/isa/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/base/strings.hpp"
#include "core/isa/chip_range.hpp"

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

// The `$name = …` lines of a file.
class Lists {
 public:
  void define(std::string_view line) {
    const std::string_view name = trim(take_until(line, '='));
    lists_[name] = patterns(trim(line));
  }
  Patterns patterns(std::string_view words) const {
    Patterns result;
    for (const std::string_view word : split(words, ' ')) {
      if (word.starts_with('$')) {
        result.insert(result.end(), lists_.at(word).begin(), lists_.at(word).end());
      } else {
        result.emplace_back(word);
      }
    }
    return result;
  }

 private:
  std::map<std::string_view, Patterns> lists_;
};

std::vector<Meaning> read_meanings(std::string_view file) {
  Lists lists;
  std::vector<Meaning> meanings;
  for (const Row& row : read_rows(file)) {
    if (row.size() == 1) {
      lists.define(row[0]);
    } else {
      meanings.push_back(
          {lists.patterns(row[0]), lists.patterns(row.size() == 3 ? row[1] : "*"), row.back()});
    }
  }
  return meanings;
}

// `set` is what stands between a pattern's brackets.
bool is_in_set(std::string_view set, char letter) {
  for (size_t at = 0; at + 2 < set.size(); ++at) {
    if (set[at + 1] == '-' && letter >= set[at] && letter <= set[at + 2]) return true;
  }
  return letter != '-' && set.find(letter) != std::string_view::npos;
}

// A shell's `*`, `?`, `[…]` and backslash. Windows has no fnmatch().
bool matches(std::string_view pattern, std::string_view word) {
  if (pattern.starts_with('*'))
    return matches(pattern.substr(1), word) || (!word.empty() && matches(pattern, word.substr(1)));
  if (pattern.empty() || word.empty()) return pattern.empty() && word.empty();
  const bool escaped = pattern.size() > 1 && pattern[0] == '\\';
  const char first = pattern[escaped ? 1 : 0];
  pattern.remove_prefix(escaped ? 2 : 1);
  bool fits = first == word[0];
  if (!escaped && first == '?') fits = true;
  if (!escaped && first == '[') fits = is_in_set(take_until(pattern, ']'), word[0]);
  return fits && matches(pattern, word.substr(1));
}

bool matches(const Patterns& patterns, const std::string& word) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, word); });
}

std::string_view find_meaning(const std::vector<Meaning>& meanings, std::string_view name,
                              const std::string& mnemonic) {
  const std::string upper = to_upper(name);
  for (const Meaning& meaning : meanings) {
    if (matches(meaning.names, upper) && matches(meaning.mnemonics, mnemonic)) return meaning.text;
  }
  return {};
}

using Layouts = std::map<std::string_view, std::vector<BitField>>;

Layouts read_layouts() {
  Layouts layouts;
  std::string_view name;
  for (Row& row : read_rows("layouts.txt")) {
    if (row.size() == 1) {
      name = trim(row[0].substr(1));
      continue;
    }
    const int first = leading_number(take_until(row[0], '-'));
    const int last = row[0].empty() ? first : leading_number(row[0]);
    layouts[name].push_back(
        {std::string(row[1]), first / 32, first % 32, last - first + 1, row.at(2), row.at(3)});
  }
  return layouts;
}

// `uses` is a list such as "matrix:A matrix+2:B".
std::vector<BitField> fields_of(const Layouts& layouts, std::string_view uses) {
  std::vector<BitField> fields;
  for (std::string_view owner : split(uses, ' ')) {
    std::string_view shift = take_until(owner, ':');
    for (BitField field : layouts.at(take_until(shift, '+'))) {
      field.word += leading_number(shift);
      if (!owner.empty()) field.name = fmt::format("{}'s {}", owner, field.name);
      fields.push_back(std::move(field));
    }
  }
  return fields;
}

struct OperandRow {
  std::string_view chips;
  std::vector<Patterns> opcodes;  // each a mnemonic and its modifiers
  Patterns operands;
  OperandReference reference;
};

// Brackets stand for themselves here.
Patterns operand_patterns(std::string_view text) {
  constexpr std::string_view separator = " or ";
  Patterns patterns(1);
  while (!text.empty()) {
    if (text.starts_with(separator)) {
      patterns.emplace_back();
      text.remove_prefix(separator.size());
    }
    if (text[0] == '[') patterns.back() += '\\';
    patterns.back() += text[0];
    text.remove_prefix(1);
  }
  return patterns;
}

std::vector<OperandRow> read_operands() {
  const Layouts layouts = read_layouts();
  Lists lists;
  std::vector<OperandRow> rows;
  for (const Row& row : read_rows("operands.txt")) {
    if (row.size() == 1) {
      lists.define(row[0]);
      continue;
    }
    OperandRow own{row[0], {}, operand_patterns(row.at(2)), {row.at(3), row.at(4)}};
    if (row.size() > 5) own.reference.fields = fields_of(layouts, row[5]);
    for (const std::string& opcode : lists.patterns(row[1])) {
      const std::vector<std::string_view> parts = split(opcode, '.');
      own.opcodes.emplace_back(parts.begin(), parts.end());
    }
    rows.push_back(std::move(own));
  }
  return rows;
}

bool matches(const Patterns& parts, Opcode opcode) {
  const auto is_written = [&](const std::string& part) {
    return std::ranges::any_of(opcode.modifiers,
                               [&](Symbol modifier) { return matches(part, std::string(modifier.view())); });
  };
  return matches(parts[0], std::string(opcode.mnemonic.view())) &&
         std::all_of(parts.begin() + 1, parts.end(), is_written);
}

struct ExampleRow {
  std::string_view chips;
  std::vector<std::string_view> modifiers;
  Example example;
};

std::multimap<std::string_view, ExampleRow> read_examples() {
  std::multimap<std::string_view, ExampleRow> rows;
  for (const Row& row : read_rows("examples.txt")) {
    std::string_view text = row.at(1);
    if (text.starts_with('@')) take_until(text, ' ');
    const std::string_view opcode = take_until(text, ' ');
    std::string_view modifiers = opcode;
    const std::string_view mnemonic = take_until(modifiers, '.');
    rows.emplace(mnemonic, ExampleRow{row[0], split(modifiers, '.'), {row[1], row.at(2), opcode}});
  }
  return rows;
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

std::string BitField::bits_text() const {
  if (width == 32) return {};
  return width == 1 ? fmt::format("bit {}", first) : fmt::format("bits {}-{}", first, first + width - 1);
}

std::string BitField::help_text() const {
  const std::vector<std::string_view> names = split(reading, '/');
  std::string text;
  for (size_t value = 0; names.size() > 1 && value < names.size(); ++value) {
    if (names[value] != "?") text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", value, names[value]);
  }
  if (!text.empty()) text += meaning.empty() ? "." : ". ";
  return text.append(meaning);
}

std::string BitField::value_text(uint32_t bits) const {
  const uint32_t mask = UINT32_MAX >> (32 - width);
  uint32_t value = bits >> first & mask;
  if (const std::vector<std::string_view> names = split(reading, '/'); names.size() > 1)
    return names.at(value) == "?" ? fmt::format("{}, which is not defined", value)
                                  : std::string(names[value]);
  if (reading == "-") value = -value & mask;
  if (reading.starts_with('*')) value *= leading_number(reading.substr(1));
  return value < 10 ? std::to_string(value) : fmt::format("{0} ({0:#x})", value);
}

std::string OperandReference::text() const {
  std::string all = fmt::format("{}: {}", name, description);
  for (const BitField& field : fields) {
    const std::string bits = field.bits_text();
    const std::string help = field.help_text();
    all += fmt::format("\n- register {}{}{}: {}.{}{}", field.word, bits.empty() ? "" : ", ", bits, field.name,
                       help.empty() ? "" : " ", help);
  }
  return all;
}

const OperandReference* operand_reference(Arch arch, Opcode opcode, std::span<const std::string> operands,
                                          size_t index) {
  static const std::vector<OperandRow> rows = read_operands();
  std::string marked;
  for (size_t i = 0; i < operands.size(); ++i)
    marked += (i == 0 ? "" : ", ") + (i == index ? '<' + operands[i] + '>' : operands[i]);
  const auto found = std::ranges::find_if(rows, [&](const OperandRow& row) {
    return in_chip_range(arch, row.chips) &&
           std::ranges::any_of(row.opcodes, [&](const Patterns& parts) { return matches(parts, opcode); }) &&
           matches(row.operands, marked);
  });
  return found == rows.end() ? nullptr : &found->reference;
}

std::string Example::line() const { return fmt::format("{};  // {}", instruction, comment); }

std::vector<Example> examples(Arch arch, Opcode opcode) {
  static const std::multimap<std::string_view, ExampleRow> rows = read_examples();
  std::vector<Example> best;
  ptrdiff_t most = 0;
  for (auto [at, end] = rows.equal_range(opcode.mnemonic.view()); at != end; ++at) {
    const ExampleRow& row = at->second;
    const ptrdiff_t shared = std::ranges::count_if(opcode.modifiers, [&](Symbol modifier) {
      return std::ranges::count(row.modifiers, modifier.view()) != 0;
    });
    if (!in_chip_range(arch, row.chips) || shared < most) continue;
    if (shared > most) best.clear();
    most = shared;
    best.push_back(row.example);
  }
  return best;
}

}  // namespace warpsmith
