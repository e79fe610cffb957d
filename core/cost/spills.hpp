// Telling the compiler's spills from arrays and call arguments, which lie in local memory too.
#pragma once

#include <vector>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

// By instruction: whether it stores a spilled register or loads one back.
std::vector<bool> find_spills(const KernelAnalysis& analysis);

}  // namespace warpsmith
