// Digests of code that rest on no id, so they come back when an edit is undone.
#pragma once

#include "core/analysis/kernel_memo.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

// Of all that allocate_registers() reads of the code and the names. That is few values, so it stays the same
// through most keystrokes in one line.
Digest use_digest(const Kernel& kernel, KernelMemo& memo);
// Of all that schedule_kernel() reads.
Digest schedule_digest(const Kernel& kernel, KernelMemo& memo);
// By index: of all that an instruction says, with the numbers that its names have by now.
std::vector<Digest> instruction_digests(const Kernel& kernel, const AccessTable& accesses, KernelMemo& memo);

}  // namespace warpsmith
