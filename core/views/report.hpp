// The picture of a kernel. It opens with the verdict: time, limit, findings, loops and source lines. Below
// that are one warp's issue timeline, scoreboard spans and register pressure, and a row for each instruction.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/cost/forecast.hpp"
#include "core/views/profile.hpp"
#include "core/views/quoted_files.hpp"

namespace warpsmith {

constexpr size_t max_reported_instructions = 200'000;

struct ReportedKernel {
  const KernelAnalysis* analysis = nullptr;
  int line_shift = 0;                      // added to each instruction's line
  std::optional<uint32_t> chosen;          // the instruction that the page opens at, in place of the verdict
  const Forecast* forecast = nullptr;      // without one, the page assumes a launch
  const KernelProfile* profile = nullptr;  // measured data to show beside the estimates
  const QuotedFiles* files = nullptr;      // for the text of source lines, and for going to them
};

// Throws Error if that is more than max_reported_instructions.
void refuse_long_page(size_t instructions);

// One page that loads nothing else, in the reader's light or dark theme. In a VS Code webview a click posts
// `{line, file?}`, counted from 1: on an instruction for its line of SASS, and on a source line with its
// QuotedFile::path. Throws Error if the kernels hold more than max_reported_instructions.
std::string report_html(std::span<const ReportedKernel> kernels, std::string_view title);

}  // namespace warpsmith
