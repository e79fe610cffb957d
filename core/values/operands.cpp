#include "core/values/operands.hpp"

namespace warpsmith {
namespace {

bool read_suffix(std::string_view suffix, Input& source) {
  if (suffix.empty()) return true;
  if (suffix.size() != 2 || (suffix[0] != 'H' && suffix[0] != 'B') || suffix[1] < '0' || suffix[1] > '3')
    return false;
  source.bits = suffix[0] == 'H' ? 16 : 8;
  source.first_bit = source.bits * (suffix[1] - '0');
  return true;
}

}  // namespace

FlagUse condition_of(Register reg, bool negated) {
  if (reg.is_constant()) return {true_flag, negated};
  return {static_cast<uint8_t>(std::min<Location>(location_of(reg) - first_predicate_location, carry_flag)),
          negated};
}

FlagUse condition_of(const Operand& operand) {
  return condition_of(operand.terms[0].reg, operand.logical_not);
}

std::optional<Input> source_of(const Operand& operand) {
  Input source{.negated = operand.negated, .inverted = operand.inverted, .absolute = operand.absolute};
  if (operand.terms.empty() || !read_suffix(operand.suffix.view(), source)) return {};
  const Term& term = operand.terms[0];
  if (operand.is_address()) {
    if (operand.space != "c" || !term.is_number()) return {};
    source.kind = Input::Kind::constant;
    source.bank = static_cast<uint8_t>(term.value);
    for (const Term& part : std::span(operand.terms.begin() + 1, operand.terms.end())) {
      if (!part.reg.is_constant()) return {};
      // Offsets from 0x8000 on are printed as negative.
      if (part.is_number()) source.value = static_cast<uint16_t>(part.value);
    }
  } else if (term.kind == TermKind::reg) {
    if (term.reg.is_constant()) return source;
    source.kind = Input::Kind::reg;
    source.variable = term.variable;
    source.value = location_of(term.reg);
  } else if (term.kind == TermKind::name) {
    if (term.name != "SRZ") source.kind = Input::Kind::special;
    source.name = term.name;
  } else {
    source.value =
        term.kind == TermKind::real ? std::bit_cast<uint32_t>(static_cast<float>(term.real())) : term.value;
  }
  return source;
}

SmallList<FlagUse, 3> branch_conditions(const Instruction& instruction) {
  SmallList<FlagUse, 3> conditions;
  for (const Operand& operand : instruction.operands) {
    if (conditions.full() || operand.terms.empty()) continue;
    if (is_predicate(operand)) conditions.push_back(condition_of(operand));
    const std::string_view name = operand.is(TermKind::name) ? operand.terms[0].name.view() : "";
    if (name == "CC.EQ" || name == "CC.NE" || name == "CC.NEU")
      conditions.push_back({zero_flag, name != "CC.EQ"});
    else if (name.starts_with("CC.") && name != "CC.T")
      conditions.push_back({unknown_flag});
  }
  return conditions;
}

}  // namespace warpsmith
