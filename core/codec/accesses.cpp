#include "core/codec/accesses.hpp"

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

constexpr Register carry{RegisterFile::carry, 0};

class AccessWriter {
 public:
  AccessWriter(const Instruction& instruction, Access* first)
      : instruction_(instruction), first_(first), end_(first) {}

  std::span<Access> write() {
    add_guard();
    add_operands();
    if (instruction_.form->has_name) add_named();
    if (instruction_.form->guard_bit == 16) add_carry();  // before sm_70
    assert(end_ <= first_ + most_accesses);
    return {first_, end_};
  }

 private:
  // These two write an access first and then drop it, since a branch on each would often be mispredicted.
  void add_guard() {
    *end_ = {
        .first = instruction_.guard.reg, .operand = Access::guard, .variable = instruction_.guard_variable};
    end_ += static_cast<int>(!instruction_.guard.reg.is_constant());
  }

  void add_operands() {
    const Form& form = *instruction_.form;
    const Operand* operands = instruction_.operands.data();
    Access* end = end_;
    for (const RegisterUse& use : form.uses) {
      const Term& term = operands[use.access.operand].terms[use.access.term];
      const Register reg = term.reg;
      const int32_t variable = term.variable;
      uint8_t count = use.access.count, number = reg.number;
      *end = use.access;
      end->first = reg;
      end->variable = variable;
      if (use.role >= 0) apply_role(use, *end), count = end->count, number = end->first.number;
      // RZ and its like are left with none.
      end->count = count = std::min<uint8_t>(count, Register::constant - number);
      end += static_cast<int>(count != 0);
    }
    end_ = end;
  }

  void apply_role(RegisterUse use, Access& access) const {
    if (access.first.is_constant()) return;
    use.read_role(instruction_.form->roles[use.role].read(instruction_.word));
    access.skipped = std::min<int>(use.skipped, Register::constant - 1 - access.first.number);
    access.first.number += access.skipped;
    access.count = use.access.count;
    if (access.variable >= 0) access.variable += use.skipped;
  }

  void add_implicit(Register reg, bool write) {
    Access* at = end_++;
    for (; !write && at > first_ && at[-1].write; --at) *at = at[-1];
    *at = {reg, 1, write};
  }

  // P2R reads, and R2P writes, the predicates in the mask that ends the line; a mask in a register may name
  // any.
  void add_predicate_set(RegisterFile file, bool write) {
    const Operand& last = instruction_.operands.back();
    const int64_t mask = last.terms[0].is_number() && !last.is_address() ? last.terms[0].value : 0x7f;
    for (uint8_t number = 0; number < 7; ++number) {
      if ((mask >> number & 1) != 0) add_implicit({file, number}, write);
    }
  }

  // Registers that a name stands for: PR, UPR, and before sm_70 CC, alone or with a test such as CC.EQ.
  void add_named() {
    for (const Operand& operand : instruction_.operands) {
      if (!operand.is(TermKind::name)) continue;
      const std::string_view name = operand.terms[0].name.view();
      const bool write = &operand == instruction_.operands.data() && name.find('.') == std::string_view::npos;
      if (name == "PR") add_predicate_set(RegisterFile::predicate, write);
      if (name == "UPR") add_predicate_set(RegisterFile::uniform_predicate, write);
      if (name == "CC" || name.starts_with("CC.")) add_implicit(carry, write);
    }
  }

  // `.X` reads it, and `.CC` on the result writes it.
  void add_carry() {
    static const Symbol extended("X"), sets_carry("CC");
    for (const Symbol modifier : instruction_.modifiers) {
      if (modifier == extended) add_implicit(carry, false);
    }
    for (const Operand& operand : instruction_.operands) {
      if (operand.suffix == sets_carry) add_implicit(carry, true);
    }
  }

  const Instruction& instruction_;
  Access* first_;
  Access* end_;
};

}  // namespace

std::span<Access> put_accesses(const Instruction& instruction, std::span<Access, most_accesses + 1> room) {
  return instruction.form == nullptr ? room.first(0) : AccessWriter(instruction, room.data()).write();
}

Accesses accesses(const Instruction& instruction) {
  AccessRoom room;
  Accesses all;
  for (const Access& access : put_accesses(instruction, room)) all.push_back(access);
  return all;
}

}  // namespace warpsmith
