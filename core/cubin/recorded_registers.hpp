// Some records of a cubin name registers: an mbarrier's address, a warp's mask. Debuggers and sanitizers read
// them. A register is either part of the marked instruction's address, or tied by `.tracks` to an operand at
// or above that instruction, and so follows when the code is given other registers.
#pragma once

#include <map>

#include "core/cubin/arguments.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {

// The register that records call `recorded` is now `actual`, from the instruction at `offset` on.
struct Tracked {
  uint32_t offset = 0;
  Register recorded;
  Register actual;
};

// An operand that holds a recorded register, or the vector that it lies `inside` of.
struct RegisterTie {
  size_t instruction = 0;
  size_t operand = 0;
  Register recorded;
  int inside = 0;

  Directive annotation() const;
  // With the register that `now` has in that place. Empty if it has none.
  std::optional<Tracked> tracked_in(const Instruction& now) const;
};

// For decoded instructions, which may be stand-ins of the decode cache.
std::vector<RegisterTie> find_ties(Arch arch, const std::vector<Instruction>& instructions,
                                   std::span<const Mark> marks);
// Reads the arguments of `.tracks`.
std::optional<Tracked> read_tie(const Instruction& owner, Arguments& arguments);

// Gives the marks the registers that the kernel has now, and reports those that it no longer has at all.
// `tracked` is in the order of the code. Returns whether it had to search the code for some register.
bool follow_registers(const Kernel& kernel, std::span<const Tracked> tracked, std::vector<Mark>& marks,
                      Diagnostics& out);

}  // namespace warpsmith
