// The two steps that bear on each other: the order of the blocks, and the numbers of the names.
#pragma once

#include "core/schedule/schedule.hpp"
#include "core/schedule/undo.hpp"

namespace warpsmith {

// `undo` is of the kernel as it is. Overlaps are reported unless `out` is null.
void order_and_allocate(Kernel& kernel, const ScheduleOptions& options, Undo& undo, Diagnostics* out);

}  // namespace warpsmith
