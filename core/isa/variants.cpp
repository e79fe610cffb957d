#include "core/isa/variants.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"

namespace warpsmith {
namespace isa_data {
std::string_view embedded_file(std::string_view name);
}
namespace {

struct Rule {
  char variant = 0;
  std::string_view opcode;
  std::vector<Symbol> modifiers;
};

struct VariantRules {
  explicit VariantRules(Arch arch) {
    for (std::string_view row : rows_for(arch, isa_data::embedded_file("variants.txt"))) {
      const char variant = take_until(row, ' ').front();
      for (std::string_view opcode : split(row, ' ')) {
        Rule rule{variant, opcode};
        const Symbol mnemonic(take_until(opcode, '.'));
        while (!opcode.empty()) rule.modifiers.emplace_back(take_until(opcode, '.'));
        by_mnemonic[mnemonic].push_back(std::move(rule));
        has_rules.resize(std::max<size_t>(has_rules.size(), mnemonic.id() + 1));
        has_rules[mnemonic.id()] = true;
      }
    }
  }
  std::unordered_map<Symbol, std::vector<Rule>> by_mnemonic;
  std::vector<bool> has_rules;  // by the id of a mnemonic
};

}  // namespace

VariantNeed variant_need(Arch arch, Symbol mnemonic, std::span<const Symbol> modifiers) {
  const auto& rules = per_chip<VariantRules>(arch).by_mnemonic;
  const auto found = rules.find(mnemonic);
  if (found == rules.end()) return {};
  const auto is_written = [&](Symbol modifier) { return std::ranges::count(modifiers, modifier) != 0; };
  VariantNeed need;
  for (const Rule& rule : found->second) {
    if (!variant_covers(need.variant, rule.variant) && std::ranges::all_of(rule.modifiers, is_written))
      need = {rule.variant, std::string(rule.opcode)};
  }
  return need;
}

bool may_need_variant(Arch arch, Symbol mnemonic) {
  const std::vector<bool>& has_rules = per_chip<VariantRules>(arch).has_rules;
  return mnemonic.id() < has_rules.size() && has_rules[mnemonic.id()];
}

}  // namespace warpsmith
