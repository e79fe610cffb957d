// Adds instructions to a kernel.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// By the index of the instruction that they go before, after its labels.
using NewLines = std::map<uint32_t, std::vector<Instruction>>;

// An instruction such as `NOP`, or with a counter `DEPBAR.LE SB0, 0x0`. `opcode` includes the modifiers.
Instruction make_line(Arch arch, std::string_view opcode, std::string_view counter = {});

// Labels and blocks follow. Returns each instruction's former index, or -1 for a new one.
std::vector<int32_t> insert_lines(Kernel& kernel, NewLines lines);

}  // namespace warpsmith
