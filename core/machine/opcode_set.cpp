#include "core/machine/opcode_set.hpp"

#include <array>

#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"

namespace warpsmith {
namespace {

// In the order of Trait.
constexpr auto trait_names = std::to_array<std::string_view>({"$commutative",
                                                              "$scales-factor",
                                                              "$partial-write",
                                                              "$volatile",
                                                              "$barrier",
                                                              "$round-trip",
                                                              "$mbarrier-commit",
                                                              "$sets-register-limit",
                                                              "$reads-other-lanes",
                                                              "$keeps-part-of-result",
                                                              "$starts-collective",
                                                              "$ends-collective",
                                                              "$trap",
                                                              "$comparison",
                                                              "$integer-comparison",
                                                              "$predicate-logic",
                                                              "$predicate-table",
                                                              "$unpacks-predicates",
                                                              "$lane-addresses",
                                                              "$bypasses-l1",
                                                              "$polls",
                                                              "$gathers-lanes"});

struct NamedRows {
  explicit NamedRows(Arch arch) : rows(rows_for(arch, machine_data::embedded_file("opcode_sets.txt"))) {}
  std::vector<std::string_view> rows;
};

}  // namespace

void OpcodeSet::add(Arch arch, std::string_view patterns) {
  while (!patterns.empty()) {
    std::string_view word = take_until(patterns, ' ');
    if (word.starts_with('$')) {
      for (std::string_view row : per_chip<NamedRows>(arch).rows) {
        if (take_until(row, ' ') == word) add(arch, row);
      }
    } else if (!word.empty()) {
      const std::string_view mnemonic = take_until(word, '.');
      Pattern& pattern = patterns_.emplace_back(Pattern{mnemonic == "*" ? Symbol() : Symbol(mnemonic)});
      if (pattern.mnemonic.empty()) filter_.set();
      filter_.set(pattern.mnemonic.id() % filter_.size());
      if (word.empty() && pattern.mnemonic.id() < whole_.size()) whole_.set(pattern.mnemonic.id());
      while (!word.empty()) pattern.modifiers.emplace_back(take_until(word, '.'));
    }
  }
}

bool OpcodeSet::matches(const Instruction& instruction) const {
  const auto written = [&](Symbol modifier) {
    return std::ranges::find(instruction.modifiers, modifier) != instruction.modifiers.end();
  };
  const Symbol mnemonic = instruction.mnemonic;
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    return (pattern.mnemonic == mnemonic || pattern.mnemonic.empty()) &&
           (pattern.modifiers.empty() || std::ranges::all_of(pattern.modifiers, written));
  });
}

std::vector<Symbol> OpcodeSet::mnemonics() const {
  std::vector<Symbol> all(patterns_.size());
  std::ranges::transform(patterns_, all.begin(), &Pattern::mnemonic);
  return all;
}

TraitSets::TraitSets(Arch arch) {
  static_assert(std::tuple_size_v<decltype(sets)> == trait_names.size());
  for (size_t trait = 0; trait < sets.size(); ++trait) sets[trait].add(arch, trait_names[trait]);
}

}  // namespace warpsmith
