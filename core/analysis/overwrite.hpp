// Whether an instruction's write ends the life of the old value: one rule for liveness and definitions.
#pragma once

#include "core/analysis/locations.hpp"

namespace warpsmith {

// True if the instruction number `index` writes `location` in every thread. It also holds for a guarded write
// that a later one in its block, which ends at `block_end`, completes under the opposite guard, if nothing
// reads the location or changes the guard in between.
bool overwrites(const Kernel& kernel, const AccessTable& accesses, uint32_t index, uint32_t block_end,
                Location location);

// Whether the instruction number `index` reads, or writes, that location.
bool touches(const Kernel& kernel, const AccessTable& accesses, uint32_t index, Location location,
             bool write);

}  // namespace warpsmith
