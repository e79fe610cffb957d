// Adds instructions to a kernel.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// By the index of the instruction that they go before.
using NewLines = std::map<uint32_t, std::vector<Instruction>>;

// An instruction such as `NOP`, or with a counter `DEPBAR.LE SB0, 0x0`. `opcode` includes the modifiers.
Instruction make_line(Arch arch, std::string_view opcode, std::string_view counter = {});

// A MOV between two variables that have `former` numbers, with its control code left open.
Instruction copy_line(const Kernel& kernel, int to, int from);
inline Register former_register(const Kernel& kernel, int variable) {
  return {RegisterFile::general, *kernel.variables[variable].former};
}

// `lines` go after the instruction's labels, and `before_labels` before them, so that only the instruction
// above leads to those. Labels and blocks follow. Returns each instruction's former index, or -1 for a new
// one.
std::vector<int32_t> insert_lines(Kernel& kernel, NewLines lines, NewLines before_labels = {});

}  // namespace warpsmith
