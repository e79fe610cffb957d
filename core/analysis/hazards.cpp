#include "core/analysis/hazards.hpp"

#include <algorithm>

#include "core/analysis/hazards/parts.hpp"

namespace warpsmith {

Hazards find_hazards(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                     HazardOptions options) {
  Hazards out;
  out.slack.resize(kernel.instructions.size());
  out.busy_scoreboards.resize(kernel.instructions.size());
  if (kernel.instructions.empty()) return out;
  const Steps steps(kernel, accesses, flow);
  find_short_stalls(steps, options, out);
  find_unawaited_accesses(steps, options, out);
  find_broken_orderings(steps, options, out);
  find_unawaited_copies(steps, out);
  find_missing_arrivals(steps, out);
  if (!options.hazards_only) trace_scoreboards(steps, options, out);

  // Of the hazards between two instructions, keep the one whose repair mends the others.
  const auto pair = [](const Hazard& hazard) {
    return std::tuple(hazard.consumer, hazard.producer, hazard.kind,
                      hazard.subject == HazardSubject::own_stall);
  };
  std::ranges::stable_sort(out.hazards, {}, [&](const Hazard& hazard) {
    return std::tuple(pair(hazard), hazard.certainty, hazard.given - hazard.needed, hazard.dependence);
  });
  const auto repeats = std::ranges::unique(out.hazards, {}, pair);
  out.hazards.erase(repeats.begin(), repeats.end());
  return out;
}

Hazards find_hazards(const Kernel& kernel, const FlowGraph& flow, HazardOptions options) {
  return find_hazards(kernel, AccessTable(kernel), flow, options);
}

}  // namespace warpsmith
