// Reading an instruction's operands as sources and conditions.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith {

inline bool is_predicate(const Operand& operand) {
  return operand.is(RegisterFile::predicate) || operand.is(RegisterFile::uniform_predicate);
}
FlagUse condition_of(Register reg, bool negated);
FlagUse condition_of(const Operand& operand);
// Nothing if the operand has a suffix or a space that the semantics do not cover.
std::optional<Input> source_of(const Operand& operand);
// What must hold, beside the guard, for a branch to be taken.
SmallList<FlagUse, 3> branch_conditions(const Instruction& instruction);

}  // namespace warpsmith
