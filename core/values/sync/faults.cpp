#include "core/values/sync/faults.hpp"

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/cubin/resources.hpp"
#include "core/program/linkage.hpp"
#include "core/values/sync/hearing.hpp"
#include "core/values/sync/surveyor.hpp"

namespace warpsmith::sync {
namespace {

// What a parameter most often gives here is the number of stages, or of the last one. One that is too large
// would run past the end of the ring.
constexpr uint32_t parameter_stand_in = 2;
// Without launch bounds: a warpgroup for each of three roles.
constexpr uint32_t usual_threads = 384;
constexpr size_t most_walks = 240;  // of one warp
constexpr uint64_t most_work = 4'000'000;

Environment usual_environment(const Kernel& kernel, const Resources& resources) {
  const auto bound = static_cast<uint32_t>(std::min<uint64_t>(resources.block_threads.value, 1024));
  const bool fits = resources.required_block && volume(*resources.required_block) <= 1024;
  const Launch launch{
      .grid = Dimensions{128, 1, 1},
      .block = fits ? *resources.required_block : Dimensions{bound != 0 ? bound : usual_threads, 1, 1}};
  return {kernel, launch, parameter_stand_in};
}

bool states_block(const Resources& resources) { return resources.block_threads.value != 0; }

Siblings siblings_in(const Resources& resources, const Slice& slice) {
  if (states_block(resources)) return Siblings::present;
  const bool has_bar = std::ranges::count(slice.steps, Role::block_wait, &Step::role) != 0;
  return has_bar ? Siblings::likely : Siblings::unknown;
}

// Returns false if a walk calls for a new hearing. `aimed` counts these walks, by warp.
bool pursue_suspects(Surveyor& surveyor, Hearing& hearing, std::vector<size_t>& aimed) {
  for (bool more = true; std::exchange(more, false);) {
    for (const auto& [warp, suspect] : hearing.verdicts().suspects()) {
      // A place that walks seldom get to is given up.
      if (aimed[warp] * enough_walks >= suspect.agreeing * most_walks || aimed[warp] >= most_walks ||
          surveyor.work() >= most_work)
        continue;
      surveyor.walk_towards(warp, suspect.instruction);
      ++aimed[warp];
      more = true;
      if (!hearing.hear_last(surveyor.survey(), warp)) return false;
    }
  }
  return true;
}

std::vector<Fault> search(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment,
                          const Resources& resources) {
  Surveyor surveyor(analysis, slice, environment, states_block(resources));
  const Siblings siblings = siblings_in(resources, slice);
  std::vector<size_t> aimed(surveyor.survey().warps.size());
  // A fault counts only by a protocol that was learnt from all the walks of a deepened survey.
  for (bool is_deepened = false;;) {
    Hearing hearing(analysis, slice, surveyor.survey(), siblings);
    if (!pursue_suspects(surveyor, hearing, aimed)) continue;
    std::vector<Fault> faults = hearing.verdicts().agreed();
    if (faults.empty()) return faults;
    const bool has_more_walks = !std::exchange(is_deepened, true) && surveyor.deepen();
    if (!has_more_walks && hearing.is_complete()) return faults;
  }
}

// Of all that a search looks at. Most edits are to arithmetic, which is not among it.
Digest search_digest(const KernelAnalysis& analysis, const Slice& slice, KernelMemo& memo) {
  Digest key = layout_digest(analysis.kernel(), memo);
  const auto add = [&](auto... values) { ((key = digest(key, static_cast<uint64_t>(values))), ...); };
  for (const Step& step : slice.steps) {
    const Role role = step.role;
    add(step.instruction, memo.id(step.instruction), step.computes, step.decides, step.estimates, step.blind,
        role, step.waits.mask, step.waits.counted, step.waits.remaining,
        counting_scoreboard(role, analysis[step.instruction].control));
  }
  for (const Stretch& own : stretches_of(analysis)) {
    add(own.end, own.block, own.kind, own.gathers, own.usual, own.leaves, own.table_load,
        slice.landing[own.block], slice.branch_matters[own.block]);
    if (own.kind != FlowKind::next) add(memo.id(own.end - 1));
    if (own.table_load != no_instruction) add(memo.id(own.table_load));
    for (const Edge edge : analysis.flow().blocks[own.block].successors) add(edge.block, edge.kind);
  }
  return key;
}

}  // namespace

std::vector<WarpWalks> survey_warps(const KernelAnalysis& analysis) {
  const Resources resources = stated_resources(analysis.kernel());
  const Environment environment = usual_environment(analysis.kernel(), resources);
  const Slice slice = find_slice(analysis, environment);
  Surveyor surveyor(analysis, slice, environment, states_block(resources));
  surveyor.deepen();
  const std::span<const WarpWalks> warps = surveyor.survey().warps;
  return {warps.begin(), warps.end()};
}

std::vector<Fault> find_faults(const KernelAnalysis& analysis) {
  if (is_function(analysis.kernel()) || !works_asynchronously(analysis)) return {};
  const Resources resources = stated_resources(analysis.kernel());
  const Environment environment = usual_environment(analysis.kernel(), resources);
  const Slice slice = find_slice(analysis, environment);
  const auto key = [&](KernelMemo& memo) { return search_digest(analysis, slice, memo); };
  return recalled(analysis.memo(), key, [&] { return search(analysis, slice, environment, resources); });
}

}  // namespace warpsmith::sync
