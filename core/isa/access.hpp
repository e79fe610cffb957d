// That an instruction reads, or writes, some registers.
#pragma once

#include "core/isa/register.hpp"

namespace warpsmith {

struct Access {
  static constexpr int8_t guard = -1;
  static constexpr int8_t implicit = -2;  // the carry flag; the predicates of P2R and R2P

  Register first;
  uint8_t count = 1;  // consecutive registers
  bool write = false;
  int8_t operand = implicit;  // index in Instruction::operands, or one of the above
  uint8_t term = 0;
  int8_t reuse_slot = -1;       // the reuse bit (0 to 3) that this operand has, if it can have one
  bool in_address : 1 = false;  // its term stands in brackets
  uint8_t skipped : 7 = 0;      // registers from the one that its term names up to `first`
  int32_t variable = -1;        // of its term
};

}  // namespace warpsmith
