// Reports two live names that share a register.
#pragma once

#include "core/base/diagnostic.hpp"
#include "core/schedule/allocate.hpp"

namespace warpsmith {

// Those that the allocator could not keep apart. Call it before apply().
void report_allocated_overlaps(const KernelAnalysis& analysis, const Allocation& allocation,
                               Diagnostics& out);

// Those whose numbers the author fixed, as warnings. The kernel is as before when it returns.
void report_fixed_overlaps(Kernel& kernel, KernelMemo* memo, Diagnostics& out);

}  // namespace warpsmith
