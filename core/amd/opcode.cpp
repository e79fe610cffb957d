#include "core/amd/opcode.hpp"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <stdexcept>

#include "core/amd/table.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

template <class Names>
size_t position_in(const Names& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::logic_error("a table has the unknown word " + std::string(name));
  return found - names.begin();
}

Trait trait_named(std::string_view name) {
#define WARPSMITH_NAME(trait) std::string_view(#trait),
  static constexpr std::array names{WARPSMITH_AMD_TRAITS(WARPSMITH_NAME)};
#undef WARPSMITH_NAME
  return static_cast<Trait>(position_in(names, name));
}

// Sorted by name.
const std::vector<Opcode>& known_opcodes() {
  static const std::vector<Opcode> opcodes = [] {
    std::vector<Opcode> all;
    for (Row& row : read_table("mnemonics.txt")) all.push_back({take_until(row[0], ' '), row[0]});
    return all;
  }();
  return opcodes;
}

Traits traits_of(std::string_view name) {
  static const std::vector<Row> rows = read_table("traits.txt");
  Traits traits;
  for (const Row& row : rows) {
    if (!matches_any(row[1], name)) continue;
    for (const std::string_view word : words_of(row[0])) {
      if (word[0] == '-') {
        traits.remove(trait_named(word.substr(1)));
      } else {
        traits.add(trait_named(word));
      }
    }
  }
  return traits;
}

int passes_of(const Chip& chip, std::string_view name) {
  static const std::vector<Row> rows = read_table("passes.txt");
  const auto row = std::ranges::find_if(
      rows, [&](const Row& own) { return chip.is_in(own[0]) && matches_any(own[2], name); });
  return row == rows.end() ? 0 : number_in((*row)[1]);
}

}  // namespace

Kinds::Kinds(std::string_view text) {
  for (std::string_view word : words_of(text)) {
    auto& [wanted, excluded] = wanted_and_excluded_.emplace_back();
    while (!word.empty()) {
      const bool excludes = word[0] == '-';
      if (excludes || word[0] == '+') word.remove_prefix(1);
      const std::string_view name = word.substr(0, word.find_first_of("+-"));
      (excludes ? excluded : wanted) |= Traits::bit(trait_named(name));
      word.remove_prefix(name.size());
    }
  }
}

bool Kinds::hold(Traits traits) const {
  return std::ranges::any_of(wanted_and_excluded_, [&](const auto& kind) {
    return (traits.bits & kind.first) == kind.first && (traits.bits & kind.second) == 0;
  });
}

Opcode find_opcode(const Chip& chip, std::string_view mnemonic) {
  std::string lower(mnemonic);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const std::string_view encoding : {"_dpp", "_sdwa", "_e32", "_e64"}) {
    if (lower.ends_with(encoding)) lower.erase(lower.size() - encoding.size());
  }
  const auto found = std::ranges::lower_bound(known_opcodes(), std::string_view(lower), {}, &Opcode::name);
  if (found == known_opcodes().end() || found->name != lower) return {.traits = {Traits::bit(Trait::opaque)}};
  Opcode opcode = *found;
  // Matching the patterns takes long, so it is done once for each mnemonic that is met.
  static std::vector<std::atomic<uint64_t>> remembered(known_opcodes().size());
  std::atomic<uint64_t>& bits = remembered[found - known_opcodes().begin()];
  if (bits == 0) bits = traits_of(opcode.name).bits;
  opcode.traits = {bits};
  if (opcode.traits.has(Trait::mfma)) opcode.passes = passes_of(chip, opcode.name);
  return opcode;
}

std::vector<std::string_view> mnemonics(const Chip& chip) {
  std::vector<std::string_view> names;
  for (const Opcode& opcode : known_opcodes()) {
    if (opcode.is_on(chip)) names.push_back(opcode.name);
  }
  return names;
}

std::string_view description(std::string_view name) {
  static const std::vector<Row> rows = read_table("descriptions.txt");
  const auto row = std::ranges::find_if(rows, [&](const Row& own) { return matches_any(own[0], name); });
  return row == rows.end() ? "" : (*row)[1];
}

CounterRules::CounterRules(const Chip& chip) {
  constexpr std::array<std::string_view, counter_count> counters{"load",   "store",  "ds", "export",
                                                                 "scalar", "sample", "bvh"};
  constexpr std::array<std::string_view, 4> queues{"any", "memory", "lds", "gds"};
  for (const Row& row : read_table("counters.txt")) {
    if (!chip.is_in(row[0])) continue;
    std::vector<Event>& events = rows_.emplace_back(Kinds(row[1]), std::vector<Event>()).second;
    for (std::string_view word : words_of(row[2])) {
      const auto counter = static_cast<Counter>(position_in(counters, take_until(word, ':')));
      events.push_back({counter, static_cast<Queue>(position_in(queues, word))});
    }
  }
}

const std::vector<Event>& CounterRules::events(Traits traits) const {
  static const std::vector<Event> none;
  const auto row = std::ranges::find_if(rows_, [&](const auto& own) { return own.first.hold(traits); });
  return row == rows_.end() ? none : row->second;
}

}  // namespace warpsmith::amd
