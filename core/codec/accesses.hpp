// The registers that an instruction reads and writes.
#pragma once

#include <span>

#include "core/isa/access.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

constexpr size_t most_accesses = 20;
using Accesses = SmallList<Access, most_accesses>;

// Reads first, then writes; an operand that is both appears twice. RZ, URZ, PT and UPT are left out, and
// so is everything if the instruction has no form.
Accesses accesses(const Instruction& instruction);
// The same, and quicker for many. They lie at the start of `room`.
using AccessRoom = std::array<Access, most_accesses + 1>;
std::span<Access> put_accesses(const Instruction& instruction, std::span<Access, most_accesses + 1> room);

}  // namespace warpsmith
