#include "core/codec/accesses.hpp"

#include <charconv>

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

constexpr Register carry{RegisterFile::carry, 0};

int8_t reuse_slot(const Form& form, uint8_t operand) {
  if ((form.sites & Site{Site::Part::reuse, operand}.flag()) == 0) return -1;
  const Choice& choice = *form.choice_at({Site::Part::reuse, operand});
  for (const Alternative& alternative : choice.alternatives->legal) {
    const uint64_t flags = low_half(choice.place(alternative.value) >> reuse_shift);
    if (!alternative.tokens.empty() && flags != 0) return static_cast<int8_t>(std::countr_zero(flags));
  }
  return -1;
}

void add_operands(const Instruction& instruction, bool write, Accesses& out) {
  for (const Choice& choice : instruction.form->roles) {
    const Register reg = instruction.operands[choice.site.operand].terms[choice.site.term].reg;
    const Tokens* role = reg.is_constant() ? nullptr : choice.read(instruction.word);
    if (role == nullptr || role->empty()) continue;
    const std::string_view text = role->back().view();
    if (text[0] == (write ? 'r' : 'w')) continue;
    Access& access =
        out.push_back({reg, 1, write, static_cast<int8_t>(choice.site.operand), choice.site.term});
    std::from_chars(text.data() + 1, text.data() + text.size(), access.count);
    access.count = std::min<uint8_t>(access.count, Register::constant - reg.number);
    if (!write && reg.file == RegisterFile::general)
      access.reuse_slot = reuse_slot(*instruction.form, choice.site.operand);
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
void add_named(const Instruction& instruction, bool write, Accesses& out) {
  for (const Operand& operand : instruction.operands) {
    if (!operand.is(TermKind::name)) continue;
    const std::string_view name = operand.terms[0].name.view();
    const bool is_result =
        &operand == instruction.operands.data() && name.find('.') == std::string_view::npos;
    if (is_result != write) continue;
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
  if (!instruction.guard.reg.is_constant()) all.push_back({instruction.guard.reg, 1, false, Access::guard});
  add_operands(instruction, false, all);
  add_named(instruction, false, all);
  if (has_carry && std::ranges::count(instruction.modifiers, extended) != 0) all.push_back({carry});
  add_operands(instruction, true, all);
  add_named(instruction, true, all);
  if (has_carry && std::ranges::count(instruction.operands, sets_carry, &Operand::suffix) != 0)
    all.push_back({carry, 1, true});
  return all;
}

}  // namespace warpsmith
