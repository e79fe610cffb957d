// Which results hang on a parameter or on loaded data, whatever the path to them.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/values/environment.hpp"

namespace warpsmith::sync {

// By instruction: whether a source is sure to be unknown, so that the other registers do not matter to it.
std::vector<bool> find_blind_instructions(const KernelAnalysis& analysis, const Environment& environment);

}  // namespace warpsmith::sync
