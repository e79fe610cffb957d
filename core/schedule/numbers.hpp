// Puts the numbers of named registers into the instructions that name them.
#pragma once

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith {

// A name that has no number gets its stand-in. Returns a digest of the numbers, or 0 if there are none.
Digest write_numbers(const std::vector<Variable>& variables, Instruction& instruction);
void write_numbers(Kernel& kernel, KernelMemo* memo);

}  // namespace warpsmith
