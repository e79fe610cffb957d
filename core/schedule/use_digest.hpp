// How a kernel uses its registers, for remembering their numbers and their overlaps.
#pragma once

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith {

// Of all that allocate_registers() reads of the code and the names. It rests on no id and on few values, so
// it stays the same through most keystrokes in one line, and comes back when an edit is undone.
Digest use_digest(const Kernel& kernel, KernelMemo& memo);

}  // namespace warpsmith
