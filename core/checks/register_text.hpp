// How messages name a register that an instruction uses.
#pragma once

#include <string>

#include "core/codec/accesses.hpp"

namespace warpsmith {

// "R4", "R4 to R7", or with the author's name "sum (R4)".
std::string register_text(const Instruction& instruction, const Access& access);
// The operand, the guard, or failing those the whole instruction.
Place place_of(const Instruction& instruction, const Access& access);

}  // namespace warpsmith
