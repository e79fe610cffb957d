#include "server/cli/check_compiled.hpp"

#include "core/checks/checks.hpp"
#include "core/syntax/allow_comment.hpp"
#include "server/cli/kernel_report.hpp"
#include "server/host/quoted_files.hpp"

namespace warpsmith {

Diagnostics check_compiled(std::string& out, const InputKernel& kernel, const ForecastOptions& launch,
                           Severity least, Style style) {
  KernelReport report = load_kernel(kernel);
  const KernelAnalysis& analysis = *report.analysis;
  Diagnostics found;
  run_checks(analysis, found, least);
  // The forecast weighs these against the whole launch.
  std::erase_if(found.items, [](const Diagnostic& item) { return item.code == "bank-conflict"; });

  const std::vector<SourceLine> lines = user_lines(analysis.kernel());
  std::vector<CompiledLine> places;
  const auto add_place = [&](uint32_t instruction, SourceLine line, std::optional<double> speedup) {
    const UserPlace place = report.place(instruction, line);
    places.push_back({place.path, place.line, std::string(report.files.text(line)), speedup});
  };
  read_quoted_files(report.files);
  for (const Diagnostic& item : found.items) {
    const size_t index = instruction_index(analysis.kernel().arch, item.place.offset.value_or(0));
    if (index < lines.size()) {
      add_place(static_cast<uint32_t>(index), lines[index], {});
    } else {
      places.push_back({kernel.file});
    }
  }
  if (least != Severity::error) add_forecast(report, launch);
  for (const CostFinding& finding : report.forecast.findings) {
    if (std::ranges::count(allowed_codes(report.files.text(finding.line)), finding.code) > 0) continue;
    found.warning(finding.code, analysis[finding.instruction].place(), finding.message).kernel = kernel.name;
    add_place(finding.instruction, finding.line, finding.speedup);
  }
  for (size_t index = 0; index < places.size(); ++index)
    render_at_line(out, places[index], kernel_title(kernel), found.items[index], style);
  return found;
}

}  // namespace warpsmith
