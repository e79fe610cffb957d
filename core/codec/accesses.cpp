#include "core/codec/accesses.hpp"

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

constexpr Register carry{RegisterFile::carry, 0};

// A role is r, w or x (both), then the count of registers. After that, `+2` skips the first two.
template <class List>
void add_operands(const Instruction& instruction, List& out) {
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
      out.push_back({reg, static_cast<uint8_t>(count), write, static_cast<int8_t>(choice.site.operand),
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
template <class List>
void add_predicate_set(const Instruction& instruction, RegisterFile file, bool write, List& out) {
  const Operand& last = instruction.operands.back();
  const int64_t mask = last.terms[0].is_number() && !last.is_address() ? last.terms[0].value : 0x7f;
  for (uint8_t number = 0; number < 7; ++number) {
    if ((mask >> number & 1) != 0) out.push_back({{file, number}, 1, write});
  }
}

// Registers that a name stands for: PR, UPR, and before sm_70 CC, alone or with a test such as CC.EQ.
template <class List>
void add_named(const Instruction& instruction, List& out) {
  for (const Operand& operand : instruction.operands) {
    if (!operand.is(TermKind::name)) continue;
    const std::string_view name = operand.terms[0].name.view();
    const bool write = &operand == instruction.operands.data() && name.find('.') == std::string_view::npos;
    if (name == "PR") add_predicate_set(instruction, RegisterFile::predicate, write, out);
    if (name == "UPR") add_predicate_set(instruction, RegisterFile::uniform_predicate, write, out);
    if (name == "CC" || name.starts_with("CC.")) out.push_back({carry, 1, write});
  }
}

template <class List>
void add_all(const Instruction& instruction, List& out) {
  static const Symbol extended("X"), sets_carry("CC");
  if (instruction.form == nullptr) return;
  const size_t first = out.size();
  if (!instruction.guard.reg.is_constant())
    out.push_back({instruction.guard.reg, 1, false, Access::guard, 0, -1, instruction.guard_variable});
  add_operands(instruction, out);
  add_named(instruction, out);
  if (instruction.form->guard_bit == 16) {  // before sm_70
    if (std::ranges::count(instruction.modifiers, extended) != 0) out.push_back({carry});
    if (std::ranges::count(instruction.operands, sets_carry, &Operand::suffix) != 0)
      out.push_back({carry, 1, true});
  }
  // std::stable_partition would allocate.
  for (size_t next = first + 1; next < out.size(); ++next) {
    for (size_t at = next; at > first && out[at - 1].write && !out[at].write; --at)
      std::swap(out[at - 1], out[at]);
  }
}

}  // namespace

Accesses accesses(const Instruction& instruction) {
  Accesses all;
  add_all(instruction, all);
  return all;
}

void append_accesses(const Instruction& instruction, std::vector<Access>& out) { add_all(instruction, out); }

}  // namespace warpsmith
