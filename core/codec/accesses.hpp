// The registers that an instruction reads and writes.
#pragma once

#include "core/program/instruction.hpp"

namespace warpsmith {

struct Access {
  static constexpr int8_t guard = -1;
  static constexpr int8_t implicit = -2;  // the carry flag; the predicates of P2R and R2P

  Register first;
  uint8_t count = 1;  // consecutive registers
  bool write = false;
  int8_t operand = implicit;  // index in Instruction::operands, or one of the above
  uint8_t term = 0;
  int8_t reuse_slot = -1;  // the reuse bit (0 to 3) that this operand has, if it can have one
  int32_t variable = -1;   // of its term
};

using Accesses = SmallList<Access, 20>;

// Reads first, then writes; an operand that is both appears twice. RZ, URZ, PT and UPT are left out, and
// so is everything if the instruction has no form.
Accesses accesses(const Instruction& instruction);
// The same, and quicker for many.
void append_accesses(const Instruction& instruction, std::vector<Access>& out);

}  // namespace warpsmith
