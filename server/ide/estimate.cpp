#include "server/ide/estimate.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/project_launch.hpp"

namespace warpsmith::ide {

Estimate estimate(const KernelAnalysis& analysis, const std::string& source_path) {
  try {
    const ProjectSettings project = source_path.empty() ? ProjectSettings() : project_settings(source_path);
    return {forecast(analysis, project_launch(project, analysis.kernel()), project.gpu)};
  } catch (const Error& error) {
    return {forecast(analysis), error.what()};
  }
}

std::string verdict_title(const Estimate& estimate) {
  const std::vector<CostFinding>& findings = estimate.forecast.findings;
  const std::string text = verdict(estimate.forecast);
  if (findings.empty()) return text + " · no findings";
  const std::string more = findings.size() == 1 ? "" : fmt::format(" and {} more", findings.size() - 1);
  return fmt::format("{} · {} ({:.2g}×){}", text, findings[0].code, findings[0].speedup, more);
}

std::string assumptions_title(const Estimate& estimate) {
  const std::vector<std::string>& assumptions = estimate.forecast.assumptions;
  std::string assumed = assumptions.empty() ? "" : "assumes " + join_words(assumptions, "and");
  if (estimate.fault.empty()) return assumed;
  return fmt::format("{}{}the launch is not used: {}", assumed, assumed.empty() ? "" : "; ", estimate.fault);
}

}  // namespace warpsmith::ide
