#include "server/cli/report_text.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "server/cli/render.hpp"

namespace warpsmith {
namespace {

std::string forecast_text(const KernelReport& report) {
  const Forecast& forecast = report.forecast;
  std::string text = fmt::format("{}: {}\n", kernel_title(*report.input), verdict(forecast));
  for (const CostFinding& finding : forecast.findings) {
    text += fmt::format("  {}: {:.2f}x: {} [{}]\n", report.place_text(finding.instruction, finding.line),
                        finding.speedup, finding.message, finding.code);
  }
  if (!forecast.assumptions.empty())
    text += fmt::format("  assuming {}\n", join_words(forecast.assumptions, "and"));
  return text;
}

std::string warp_text(const KernelReport& report) {
  const KernelAnalysis& analysis = *report.analysis;
  const KernelCost& cost = cost_of(analysis);
  // The forecast knows the launch, and the two lines should not name different occupancies.
  const KernelCost launched{
      .whole = cost.whole, .registers = cost.registers, .occupancy = report.forecast.occupancy};
  std::string text = fmt::format("{}: {}\n", kernel_title(*report.input), summary(launched));
  for (const RegionCost& loop : cost.loops)
    text += fmt::format("  loop at {}: {}\n", position_text(analysis[loop.span.begin]), loop_summary(loop));
  for (const ClockedSpan& span : cost.clocked) {
    text += fmt::format("  clock from {} to {}: about {} cycles\n", position_text(analysis[span.first]),
                        position_text(analysis[span.second]), span.cycles);
  }
  return text;
}

std::string samples_row(const Samples& samples, std::string_view place, std::string_view code,
                        std::string_view more = {}) {
  std::string row = fmt::format("  {:>9} {:>9}  {}", samples.count, samples.caused, place);
  if (!code.empty()) row += fmt::format("  {}", code);
  if (!samples.stalls.empty()) row += fmt::format("  [{}{}]", stall_summary(samples), more);
  return row + '\n';
}

std::string profile_text(const KernelReport& report, const KernelProfile& profile) {
  constexpr size_t most_traced = 5;
  constexpr size_t longest_quote = 80;
  const KernelAnalysis& analysis = *report.analysis;
  std::string text =
      fmt::format("  measured: {} from {} launch{}{}{}\n", counted(profile.samples.count, "sample"),
                  profile.launches, profile.launches == 1 ? "" : "es",
                  profile.samples.stalls.empty() ? "" : ": ", stall_summary(profile.samples));
  const auto site = [&](uint32_t index) {
    return fmt::format("{} at {}", opcode_text(analysis[index]),
                       report.place_text(index, profile.instructions[index].line));
  };
  for (const TracedStall& stall :
       std::span(profile.traced).first(std::min(profile.traced.size(), most_traced))) {
    text += fmt::format(
        "  {:>9}  {} waits for {} ({})\n",
        percent_text(static_cast<double>(stall.samples), static_cast<double>(profile.samples.count)),
        site(stall.waiter), site(stall.cause), stall.reason);
  }
  if (!profile.lines.empty()) text += "    samples    caused  source line\n";
  for (const LineProfile& line : profile.lines) {
    text += samples_row(line.samples, report.place_text(line.instruction, line.line),
                        report.files.text(line.line).substr(0, longest_quote));
  }
  if (profile.samples.count > 0) text += "    samples    caused  instruction\n";
  for (uint32_t index = 0; index < profile.instructions.size(); ++index) {
    const InstructionProfile& own = profile.instructions[index];
    if (own.samples.count == 0 && own.samples.caused == 0) continue;
    std::string waits;
    if (!own.traced.empty()) waits = fmt::format("; waits for {:#06x}", analysis[own.traced[0].cause].offset);
    if (own.traced.size() > 1) waits += fmt::format(" and {} more", own.traced.size() - 1);
    text += samples_row(own.samples, fmt::format("{:#06x}", analysis[index].offset),
                        to_string(analysis[index]), waits);
  }
  return text;
}

}  // namespace

std::string report_text(const KernelReport& report) {
  return printable(forecast_text(report) + warp_text(report) +
                   (report.profile ? profile_text(report, *report.profile) : ""));
}

}  // namespace warpsmith
