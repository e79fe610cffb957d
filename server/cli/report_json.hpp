// A kernel's report for programs. docs/reports.md describes the fields.
#pragma once

#include "server/cli/kernel_report.hpp"

namespace warpsmith {

// One object on one line.
std::string report_json(const KernelReport& report);

}  // namespace warpsmith
