// The scoreboards that DEPBAR counts, which nothing else may share.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;

// Those that a DEPBAR names, as a mask, and the one of them that counts groups of copies.
uint8_t counted_scoreboards(const Kernel& kernel, KernelMemo* memo = nullptr);
uint8_t commit_scoreboard(const Kernel& kernel, KernelMemo* memo = nullptr);
// Gives that one to each line that closes a group and has no control code.
void set_commit_scoreboards(Kernel& kernel, KernelMemo* memo);

}  // namespace warpsmith
