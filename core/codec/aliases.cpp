#include "core/codec/aliases.hpp"

namespace warpsmith {
namespace {

struct Names {
  Symbol imad{"IMAD"}, move{"MOV"}, add{"IADD"}, shift{"SHL"}, unsigned_type{"U32"};
};

const Names& names() {
  static const Names symbols;
  return symbols;
}

bool is_zero_register(const Operand& operand) {
  return operand.is(RegisterFile::general) && operand.terms[0].reg.is_constant();
}

Symbol alias_for(const Operand& a, const Operand& b, const Operand& c) {
  if (b.is(RegisterFile::uniform) || c.is(RegisterFile::uniform) || b.space == "cx" || c.space == "cx")
    return {};
  if (is_zero_register(a) || is_zero_register(b)) return names().move;
  if (!b.is(TermKind::integer)) return {};
  const int64_t factor = b.terms[0].value;
  if (factor == 0) return names().move;
  if (factor == 1) return is_zero_register(c) ? names().move : names().add;
  const bool shifts = factor > 0 && factor != 0x10000 && std::has_single_bit(static_cast<uint64_t>(factor));
  return shifts && is_zero_register(c) ? names().shift : Symbol();
}

}  // namespace

bool may_have_alias(const Instruction& instruction) {
  return instruction.mnemonic == names().imad && instruction.operands.size() == 4 &&
         std::ranges::all_of(instruction.modifiers, [](Symbol own) { return own == names().unsigned_type; });
}

void add_alias(Instruction& instruction) {
  if (!may_have_alias(instruction)) return;
  const Symbol alias = alias_for(instruction.operands[1], instruction.operands[2], instruction.operands[3]);
  if (!alias.empty()) instruction.modifiers.insert(0, alias);
}

size_t alias_count(const Instruction& instruction) {
  if (instruction.mnemonic != names().imad || instruction.modifiers.empty()) return 0;
  const Symbol first = instruction.modifiers[0];
  return first == names().move || first == names().add || first == names().shift ? 1 : 0;
}

}  // namespace warpsmith
