// The time that a unit holds a warp back for certain. The facts are in data/busy_units.txt.
#pragma once

#include "core/machine/traits.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

struct BusyUnit {
  Pipe unit = Pipe::none;
  int cycles = 0;  // from the instruction's issue to that of the next in this unit, at least
  int more = 0;    // further cycles, which no latency can count on
};
BusyUnit busy_unit(Arch arch, const Instruction& instruction);

}  // namespace warpsmith
