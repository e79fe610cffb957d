// The picture of a kernel: issue timeline, scoreboard spans, register pressure and bank conflicts.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

constexpr size_t max_reported_instructions = 200'000;

struct ReportedKernel {
  const KernelAnalysis* analysis = nullptr;
  int line_shift = 0;              // added to each instruction's line
  std::optional<uint32_t> chosen;  // the instruction that the page opens at
};

// One page that loads nothing else, in the reader's light or dark theme. A click selects an instruction's
// row, and in a VS Code webview also posts `{line, file?}`, counted from 1. Throws Error if the kernels hold
// more than max_reported_instructions.
std::string report_html(std::span<const ReportedKernel> kernels, std::string_view title);

}  // namespace warpsmith
