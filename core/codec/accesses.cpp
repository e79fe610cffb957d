#include "core/codec/accesses.hpp"

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

constexpr Register carry{RegisterFile::carry, 0};

// A role is r, w or x (both), then the count of registers. After that, `+2` skips the first two.
void add_operands(const Instruction& instruction, Accesses& reads, Accesses& writes) {
  for (const Choice& choice : instruction.form->roles) {
    const Term& term = instruction.operands[choice.site.operand].terms[choice.site.term];
    Register reg = term.reg;
    const Tokens* role = reg.is_constant() ? nullptr : choice.read(instruction.word);
    if (role == nullptr || role->empty()) continue;
    std::string_view text = role->back().view();
    int32_t variable = term.variable;
    if (text[text.size() - 2] == '+') {
      if (variable >= 0) variable += text.back() - '0';
      reg.number = std::min<int>(reg.number + text.back() - '0', Register::constant - 1);
      text.remove_suffix(2);
    }
    int count = 0;
    for (const char digit : text.substr(1)) count = count * 10 + digit - '0';
    count = std::min(count, Register::constant - reg.number);
    const auto add = [&](bool write, int8_t reuse_slot) {
      (write ? writes : reads)
          .push_back({reg, static_cast<uint8_t>(count), write, static_cast<int8_t>(choice.site.operand),
                      choice.site.term, reuse_slot, variable});
    };
    if (text[0] != 'r') add(true, -1);
    if (text[0] != 'w')
      add(false, reg.file == RegisterFile::general ? instruction.form->reuse_slots[choice.site.operand]
                                                   : int8_t{-1});
  }
}

// P2R reads, and R2P writes, the predicates in the mask that ends the line; a mask in a register may name
// any.
void add_predicate_set(const Instruction& instruction, RegisterFile file, bool write, Accesses& out) {
  const Operand& last = instruction.operands.back();
  const int64_t mask = last.terms[0].is_number() && !last.is_address() ? last.terms[0].value : 0x7f;
  for (uint8_t number = 0; number < 7; ++number) {
    if ((mask >> number & 1) != 0) out.push_back({{file, number}, 1, write});
  }
}

// Registers that a name stands for: PR, UPR, and before sm_70 CC, alone or with a test such as CC.EQ.
void add_named(const Instruction& instruction, Accesses& reads, Accesses& writes) {
  for (const Operand& operand : instruction.operands) {
    if (!operand.is(TermKind::name)) continue;
    const std::string_view name = operand.terms[0].name.view();
    const bool write = &operand == instruction.operands.data() && name.find('.') == std::string_view::npos;
    Accesses& out = write ? writes : reads;
    if (name == "PR") add_predicate_set(instruction, RegisterFile::predicate, write, out);
    if (name == "UPR") add_predicate_set(instruction, RegisterFile::uniform_predicate, write, out);
    if (name == "CC" || name.starts_with("CC.")) out.push_back({carry, 1, write});
  }
}

}  // namespace

Accesses accesses(const Instruction& instruction) {
  static const Symbol extended("X"), sets_carry("CC");
  Accesses all;
  if (instruction.form == nullptr) return all;
  const bool has_carry = instruction.form->guard_bit == 16;  // before sm_70
  if (!instruction.guard.reg.is_constant())
    all.push_back({instruction.guard.reg, 1, false, Access::guard, 0, -1, instruction.guard_variable});
  Accesses writes;
  add_operands(instruction, all, writes);
  add_named(instruction, all, writes);
  if (has_carry && std::ranges::count(instruction.modifiers, extended) != 0) all.push_back({carry});
  for (const Access& write : writes) all.push_back(write);
  if (has_carry && std::ranges::count(instruction.operands, sets_carry, &Operand::suffix) != 0)
    all.push_back({carry, 1, true});
  return all;
}

}  // namespace warpsmith
