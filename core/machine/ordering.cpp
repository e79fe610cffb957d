#include "core/machine/ordering.hpp"

#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"

namespace warpsmith {
namespace {

using Kind = OrderingRule::Kind;
constexpr Column<Strength> strengths[] = {{"required", Strength::required}, {"habit", Strength::habit}};
constexpr Column<Kind> kinds[] = {
    {"stall", Kind::stall}, {"distance", Kind::distance}, {"await", Kind::await}, {"count", Kind::count}};

class OrderingTable {
 public:
  explicit OrderingTable(Arch arch) {
    for (std::string_view row : rows_for(arch, machine_data::embedded_file("ordering.txt"))) {
      OrderingRule& rule = rules_.emplace_back();
      rule.strength = named(strengths, take_until(row, ' '));
      rule.origin = origin_named(take_until(row, ' '));
      rule.kind = named(kinds, take_until(row, ' '));
      const std::string_view argument = take_until(row, ' ');
      rule.cycles = leading_number(argument);
      rule.write = argument == "write";
      rule.first.add(arch, take_until(row, '>'));
      rule.second.add(arch, take_until(row, '|'));
      rule.until.add(arch, row);
    }
    for (const OrderingRule& rule : rules_) {
      for (const Symbol mnemonic : rule.first.mnemonics()) {
        by_mnemonic_.resize(std::max<size_t>(by_mnemonic_.size(), mnemonic.id() + 1));
        std::vector<const OrderingRule*>& own = by_mnemonic_[mnemonic.id()];
        if (own.empty() || own.back() != &rule) own.push_back(&rule);
      }
    }
  }

  // Those that name the mnemonic, perhaps with modifiers.
  std::span<const OrderingRule* const> candidates(Symbol mnemonic) const {
    if (mnemonic.id() >= by_mnemonic_.size()) return {};
    return by_mnemonic_[mnemonic.id()];
  }

 private:
  std::vector<OrderingRule> rules_;
  std::vector<std::vector<const OrderingRule*>> by_mnemonic_;  // by its id
};

}  // namespace

OrderingRules ordering_rules(Arch arch, const Instruction& instruction) {
  OrderingRules found;
  for (const OrderingRule* rule : per_chip<OrderingTable>(arch).candidates(instruction.mnemonic)) {
    if (rule->first.contains(instruction)) found.push_back(rule);
  }
  return found;
}

bool has_ordering_rules(Arch arch, const Instruction& instruction) {
  return std::ranges::any_of(per_chip<OrderingTable>(arch).candidates(instruction.mnemonic),
                             [&](const OrderingRule* rule) { return rule->first.contains(instruction); });
}

int settling_stall(Arch arch, const Instruction& instruction) {
  int stall = 1;
  for (const OrderingRule* rule : ordering_rules(arch, instruction)) {
    if (rule->kind == Kind::stall) stall = std::max(stall, rule->cycles);
  }
  return stall;
}

bool drains(Arch arch, const Instruction& instruction) {
  return std::ranges::any_of(ordering_rules(arch, instruction), [](const OrderingRule* rule) {
    return rule->kind == Kind::stall && rule->cycles == 0;
  });
}

}  // namespace warpsmith
