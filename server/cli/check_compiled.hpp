// `warpsmith check` on a .cu or .ptx file: hazards and the forecast's findings, each at its source line.
#pragma once

#include "server/cli/kernel_input.hpp"
#include "server/cli/render.hpp"

namespace warpsmith {

// Appends them to `out` and returns them. Hazards come first, and then the findings by their gain.
Diagnostics check_compiled(std::string& out, const InputKernel& kernel, const ForecastOptions& launch,
                           Severity least, Style style);

}  // namespace warpsmith
