// What the subroutines of a kernel do to the accesses that their callers leave pending.
#pragma once

#include <bitset>

#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

using RegisterBits = std::bitset<first_variable_location>;

// For each block that a call returns to, the scoreboards that the callee waits for on every path.
std::vector<uint8_t> waits_in_callees(const Steps& steps);
// What a caller leaves pending matters to the kernel's subroutines only if it is one of these.
RegisterBits used_in_callees(const Steps& steps);

}  // namespace warpsmith
