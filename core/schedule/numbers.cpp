#include "core/schedule/numbers.hpp"

#include "core/base/cancellation.hpp"

namespace warpsmith {

Digest write_numbers(const std::vector<Variable>& variables, Instruction& instruction) {
  Digest key = 0;
  const auto write = [&](int32_t variable, Register& reg) {
    if (variable < 0) return;
    reg = register_for(variables, variable);
    if (variables[variable].number) key = digest(key, static_cast<uint64_t>(variable) << 8 | reg.number);
  };
  write(instruction.guard_variable, instruction.guard.reg);
  for (Operand& operand : instruction.operands) {
    for (Term& term : operand.terms) write(term.variable, term.reg);
  }
  return key;
}

void write_numbers(Kernel& kernel, KernelMemo* memo) {
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    throw_if_cancelled();
    const Digest numbers = write_numbers(kernel.variables, kernel.instructions[index]);
    if (memo != nullptr && numbers != 0) memo->vary(index, numbers);
  }
}

}  // namespace warpsmith
