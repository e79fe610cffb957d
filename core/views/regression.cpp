#include "core/views/regression.hpp"

#include <fmt/format.h>

#include <set>

namespace warpsmith {
namespace {

enum class Figure : uint8_t { time, finding, spills, occupancy, cycles, size };

struct Change {
  Figure figure;
  double before = 0;
  double after = 0;
  std::string text;
};

double gain_of(const KernelFigures& figures, std::string_view code) {
  const auto found = figures.gains.find(code);
  return found == figures.gains.end() ? 1 : found->second;
}

double total_gain(const KernelFigures& figures) {
  double total = 1;
  for (const auto& [code, gain] : figures.gains) total *= gain;
  return total;
}

std::vector<Change> changes_between(const KernelFigures& before, const KernelFigures& after) {
  std::vector<Change> changes;
  const auto add = [&](Figure figure, std::string_view name, double old, double now, int digits = 0,
                       std::string_view unit = "") {
    const std::string from = fmt::format("{:.{}f}{}", old, digits, unit);
    const std::string to = fmt::format("{:.{}f}{}", now, digits, unit);
    if (from != to) changes.push_back({figure, old, now, fmt::format("{} {} -> {}", name, from, to)});
  };
  if (before.microseconds && after.microseconds)
    add(Figure::time, "time", *before.microseconds, *after.microseconds, 1, " µs");
  std::set<std::string_view> codes;
  for (const KernelFigures* side : {&before, &after}) {
    for (const auto& [code, gain] : side->gains) codes.insert(code);
  }
  for (const std::string_view code : codes)
    add(Figure::finding, code, gain_of(before, code), gain_of(after, code), 2, "x");
  add(Figure::size, "instructions", before.whole.instructions, after.whole.instructions);
  add(Figure::size, "registers", before.registers, after.registers);
  if (before.shared_bytes && after.shared_bytes)
    add(Figure::size, "shared bytes", *before.shared_bytes, *after.shared_bytes);
  add(Figure::spills, "spills", before.whole.spills, after.whole.spills);
  add(Figure::occupancy, "occupancy", before.occupancy.percent(), after.occupancy.percent(), 0, "%");

  // Unrolling changes a loop's cycles with its work, so they are compared only while it keeps its size.
  if (before.loops.empty() && after.loops.empty())
    add(Figure::cycles, "cycles", before.whole.cycles, after.whole.cycles);
  for (size_t loop = 0; loop < before.loops.size() && before.loops.size() == after.loops.size(); ++loop) {
    const RegionCost& old = before.loops[loop];
    const RegionCost& now = after.loops[loop];
    if (2 * now.instructions < 3 * old.instructions && 2 * old.instructions < 3 * now.instructions)
      add(Figure::cycles, fmt::format("cycles of loop {}", loop + 1), old.cycles, now.cycles);
  }
  return changes;
}

}  // namespace

KernelFigures figures_of(const KernelAnalysis& analysis, const Forecast& forecast) {
  const KernelCost& cost = cost_of(analysis);
  KernelFigures figures{cost.whole,
                        cost.loops,
                        forecast.registers,
                        forecast.occupancy,
                        analysis.kernel().shared_bytes,
                        forecast.microseconds};
  for (const CostFinding& finding : forecast.findings)
    figures.gains.try_emplace(finding.code, 1).first->second *= finding.speedup;
  return figures;
}

std::vector<std::string> figure_changes(const KernelFigures& before, const KernelFigures& after) {
  std::vector<std::string> texts;
  for (Change& change : changes_between(before, after)) texts.push_back(std::move(change.text));
  return texts;
}

std::vector<std::string> regressions(const KernelFigures& before, const KernelFigures& after,
                                     double tolerance) {
  const auto grew = [&](double old, double now) { return now > old * (1 + tolerance); };
  const bool timed = before.microseconds && after.microseconds;
  // Mending one cause makes the next one matter more, and often takes more instructions and registers.
  const bool mended = grew(total_gain(after), total_gain(before));
  const auto is_regression = [&](const Change& change) {
    switch (change.figure) {
      case Figure::time:
        return grew(change.before, change.after);
      case Figure::spills:
        return change.after > change.before;
      case Figure::finding:
      case Figure::cycles:
        return !timed && !mended && grew(change.before, change.after);
      case Figure::occupancy:
        return !timed && !mended && change.after < change.before;
      default:
        return false;
    }
  };
  std::vector<std::string> texts;
  for (Change& change : changes_between(before, after)) {
    if (is_regression(change)) texts.push_back(std::move(change.text));
  }
  return texts;
}

}  // namespace warpsmith
