#include "server/cli/report_text.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "server/cli/render.hpp"

namespace warpsmith {
namespace {

std::string forecast_text(const KernelReport& report) {
  const Forecast& forecast = report.forecast();
  std::string text = fmt::format("{}: {}\n", kernel_title(report.input()), verdict(forecast));
  for (const CostFinding& finding : forecast.findings) {
    text += fmt::format("  {}: {:.2f}x: {} [{}]\n", report.place_text(finding.instruction, finding.line),
                        finding.speedup, finding.message, finding.code);
  }
  if (!forecast.assumptions.empty())
    text += fmt::format("  assuming {}\n", join_words(forecast.assumptions, "and"));
  return text;
}

std::string warp_text(const KernelReport& report) {
  const KernelAnalysis& analysis = report.analysis();
  const KernelCost& cost = cost_of(analysis);
  // The forecast knows the launch, and the two lines should not name different occupancies.
  const KernelCost launched{
      .whole = cost.whole, .registers = cost.registers, .occupancy = report.forecast().occupancy};
  std::string text = fmt::format("{}: {}\n", kernel_title(report.input()), summary(launched));
  for (const RegionCost& loop : cost.loops)
    text += fmt::format("  loop at {}: {}\n", position_text(analysis[loop.span.begin]), loop_summary(loop));
  for (const ClockedSpan& span : cost.clocked) {
    text += fmt::format("  clock from {} to {}: about {} cycles\n", position_text(analysis[span.first]),
                        position_text(analysis[span.second]), span.cycles);
  }
  return text;
}

}  // namespace

std::string report_text(const KernelReport& report) {
  return printable(forecast_text(report) + warp_text(report));
}

}  // namespace warpsmith
