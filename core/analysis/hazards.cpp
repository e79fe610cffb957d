#include "core/analysis/hazards.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/analysis/hazards/parts.hpp"

namespace warpsmith {
namespace {

// Of the hazards between two instructions, keeps the one whose repair mends the others.
std::vector<Hazard> in_order(std::initializer_list<std::span<const Hazard>> parts, size_t instructions) {
  if (std::ranges::all_of(parts, std::ranges::empty)) return {};
  // Code without control codes has about one on each line, so they are sorted by counting.
  std::vector<uint32_t> ends(instructions + 1);
  for (const Hazard& hazard : std::span(parts) | std::views::join) ++ends[hazard.consumer + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Hazard> sorted(ends.back());
  for (const Hazard& hazard : std::span(parts) | std::views::join) sorted[ends[hazard.consumer]++] = hazard;

  const auto pair = [](const Hazard& hazard) {
    return std::tuple(hazard.consumer, hazard.producer, hazard.kind,
                      hazard.subject == HazardSubject::own_stall);
  };
  const auto rank = [&](const Hazard& hazard) {
    return std::tuple(pair(hazard), hazard.certainty, hazard.given - hazard.needed, hazard.dependence);
  };
  constexpr ptrdiff_t few = 16;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = sorted.begin() + ends[first->consumer];
    if (end - first > few) std::ranges::stable_sort(first, end, {}, rank);
    for (auto next = first + 1; next != end; ++next) {
      for (auto at = next; at != first && rank(*at) < rank(at[-1]); --at) std::swap(*at, at[-1]);
    }
    first = end;
  }
  sorted.erase(std::ranges::unique(sorted, {}, pair).begin(), sorted.end());
  return sorted;
}

}  // namespace

Hazards find_hazards(const Steps& steps, HazardOptions options) {
  Hazards out;
  out.slack.resize(steps.size());
  out.busy_scoreboards.resize(steps.size());
  if (steps.size() == 0) return out;
  Hazards unawaited, rest;
  const auto find_part = [&](size_t part) {
    if (part == 0) return find_unawaited_accesses(steps, options, unawaited);
    if (!options.skips_short_stalls) find_short_stalls(steps, options, out);
    find_broken_orderings(steps, options, rest);
  };
  if (options.side_by_side) {
    side_by_side(steps.size(), 2, find_part);
  } else {
    find_part(1);
    find_part(0);
  }
  if (!options.controls_only) {
    find_unawaited_copies(steps, rest);
    find_missing_arrivals(steps, rest);
  }
  if (!options.hazards_only) find_busy_scoreboards(steps, out);
  out.hazards = in_order({out.hazards, unawaited.hazards, rest.hazards}, steps.size());
  return out;
}

Hazards find_hazards(const Kernel& kernel, const FlowGraph& flow, HazardOptions options) {
  return find_hazards(kernel, AccessTable(kernel), flow, options);
}

Hazards find_hazards(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                     HazardOptions options) {
  return find_hazards(Steps(kernel, accesses, flow), options);
}

}  // namespace warpsmith
