// Digests of a whole kernel, for remembering what any line may bear on. They rest on no id, so they come back
// when an edit is undone.
#pragma once

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith {

// Of all that allocate_registers() reads of the code and the names. That is few values, so it stays the same
// through most keystrokes in one line.
Digest use_digest(const Kernel& kernel, KernelMemo& memo);
// Of all that schedule_kernel() reads.
Digest schedule_digest(const Kernel& kernel, KernelMemo& memo);

}  // namespace warpsmith
