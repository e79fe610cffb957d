// IMAD.MOV, IMAD.IADD and IMAD.SHL: what nvdisasm calls an IMAD from sm_70, by its operands. They have no
// bits.
#pragma once

#include "core/program/instruction.hpp"

namespace warpsmith {

void add_alias(Instruction& instruction);
// Whether it can get one, whatever its registers and numbers.
bool may_have_alias(const Instruction& instruction);
// 1 if the first modifier is such a name, else 0.
size_t alias_count(const Instruction& instruction);

}  // namespace warpsmith
