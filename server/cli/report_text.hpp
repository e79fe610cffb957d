// A kernel's report for a terminal: the verdict and the findings first, then the figures of one warp.
#pragma once

#include "server/cli/kernel_report.hpp"

namespace warpsmith {

std::string report_text(const KernelReport& report);

}  // namespace warpsmith
