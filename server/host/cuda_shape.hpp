// The sizes of a launch, from the options and from what the kernel's cubin states.
#pragma once

#include <string>

#include "server/host/cuda_run.hpp"

namespace warpsmith {

constexpr Dimensions default_block{32, 1, 1};

// Without the function and its parameters. Throws Error if the options do not suit the kernel, with the
// reason that the driver would not give.
DriverLaunch launch_shape(const RunnableKernel& kernel, const LaunchOptions& options);
// "128" or "16,8", as the options take it.
std::string dimensions_text(const Dimensions& sizes);

}  // namespace warpsmith
