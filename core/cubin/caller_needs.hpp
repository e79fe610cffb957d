// Once linked, a kernel's registers, barriers and stack cover every function that it can call.
#pragma once

#include "core/cubin/cubin_index.hpp"

namespace warpsmith {

struct CallerNeeds {
  size_t kernel = 0;
  int registers = 0;
  int barriers = 0;
  uint32_t stack_bytes = 0;  // along the deepest chain of calls, with each function of a recursion once
};

// For each kernel of `edited` whose counts, or those of a function that it can call, differ from `original`.
std::vector<CallerNeeds> caller_needs(const CubinIndex& original, const CubinIndex& edited);

}  // namespace warpsmith
