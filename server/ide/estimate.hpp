// A kernel's forecast for the launch that the project file gives it. Too slow to follow a keystroke.
#pragma once

#include "core/cost/forecast.hpp"

namespace warpsmith::ide {

struct Estimate {
  Forecast forecast;
  std::string fault;  // why the project's launch could not be used; the forecast then assumes one
};

// `source_path` leads to the project file, and may be empty. The result points into the kernel.
Estimate estimate(const KernelAnalysis& analysis, const std::string& source_path);

// The verdict, with the count of the findings.
std::string verdict_title(const Estimate& estimate);
// What the verdict takes for granted, or empty.
std::string assumptions_title(const Estimate& estimate);

}  // namespace warpsmith::ide
