// Whether a new build of a kernel is worse than the old one, by figures that do not depend on how its code is
// arranged.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/cost/cost.hpp"
#include "core/cost/forecast.hpp"

namespace warpsmith {

struct KernelFigures {
  RegionCost whole;
  std::vector<RegionCost> loops;
  int registers = 0;
  Occupancy occupancy;
  std::optional<uint32_t> shared_bytes;
  std::optional<double> microseconds;
  std::map<std::string_view, double> gains;  // by code: the speedups of its findings, multiplied
};
KernelFigures figures_of(const KernelAnalysis& analysis, const Forecast& forecast);

// One phrase for each figure that differs: "registers 32 -> 40".
std::vector<std::string> figure_changes(const KernelFigures& before, const KernelFigures& after);

// The phrases of those changes that are regressions. An estimate must grow by more than `tolerance`, a
// fraction. docs/reports.md has the rules.
std::vector<std::string> regressions(const KernelFigures& before, const KernelFigures& after,
                                     double tolerance);

}  // namespace warpsmith
