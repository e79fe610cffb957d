// The search for a small edit that removes a bank conflict.
#pragma once

#include <optional>

#include "core/analysis/kernel_analysis.hpp"
#include "core/base/diagnostic.hpp"

namespace warpsmith {

// Tries a `.reuse` on an earlier instruction, swapping the two factors or addends, and both together. Returns
// the edit that saves the most cycles among the instructions nearby, if one saves any.
std::optional<Fix> find_bank_fix(const KernelAnalysis& analysis, uint32_t index);

}  // namespace warpsmith
