// Plausible values for what the user has not said of a launch.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/values/launch.hpp"

namespace warpsmith {

struct AssumedLaunch {
  Launch launch;  // with every part
  // Another choice for each part that was assumed, with odd sizes. What holds for both is taken to hold for
  // any.
  std::optional<Launch> other;
  std::vector<std::string> assumptions;  // for people
  bool exact = false;                    // nothing that the kernel reads was assumed
};

// Throws Error for a launch that the kernel cannot have.
AssumedLaunch complete_launch(const KernelAnalysis& analysis, const Launch& given);

}  // namespace warpsmith
