// low-occupancy: too few warps to hide each other's waiting.
#include <fmt/format.h>

#include "core/cost/findings.hpp"

namespace warpsmith {
namespace {

bool reads_block_index(const TracedLaunch& evidence) {
  return std::ranges::any_of(evidence.operations, [](const Operation& operation) {
    return !operation.sources.empty() && operation.sources[0].name.view().starts_with("SR_CTAID");
  });
}

// Whether a problem can be cut finer is not for us to know, so this counts on twice the blocks and no more.
Suspect small_grid(const TracedLaunch& evidence) {
  return {
      "low-occupancy",
      0,
      fmt::format("The grid has only {} of {} for {} multiprocessors", amount(evidence.load.blocks, "block"),
                  amount(evidence.load.block_warps, "warp"), evidence.load.gpu->multiprocessors),
      "cut the work into at least twice as many blocks",
      1,
      [](Workload& load) {
        load.blocks *= 2;
        for (double& entries : load.loop_entries) entries *= 2;
      },
      1.1};
}

}  // namespace

void find_low_occupancy(const TracedLaunch& evidence, Suspects& out) {
  const Workload& load = evidence.load;
  const Occupancy& now = evidence.occupancy;
  const double blocks_each = load.blocks / load.gpu->multiprocessors;
  if (blocks_each <= now.blocks) {
    if (evidence.grid_given && 4 * blocks_each * load.block_warps <= now.most_warps &&
        reads_block_index(evidence))
      out.push_back(small_grid(evidence));
    return;
  }
  if (2 * now.warps > now.most_warps) return;
  // Fewer registers soon mean spills.
  const int factor = std::min(now.limit == "registers" ? 2 : 8, now.most_warps / std::max(now.warps, 1));
  const bool small_blocks = now.limit == "blocks" || (now.limit == "shared memory" && load.block_warps < 4);
  std::string cause = fmt::format("it holds at most {} blocks, and these have only {}", now.blocks,
                                  amount(load.block_warps, "warp"));
  std::string remedy = "use blocks of 128 or 256 threads";
  if (now.limit == "registers") {
    cause = fmt::format("each thread has {} registers", evidence.needs.registers);
    remedy = "keep fewer values at once, or ask for more blocks with __launch_bounds__";
  } else if (now.limit == "shared memory") {
    cause = fmt::format("a block of {} has {:.3g} KB of shared memory", amount(load.block_warps, "warp"),
                        evidence.needs.shared_bytes / 1024.0);
    remedy = small_blocks ? "use less shared memory, or let more threads share it"
                          : "use less shared memory in each block";
  } else if (now.limit == "barriers") {
    cause = fmt::format("each block has {} barriers", evidence.needs.barriers);
    remedy = "use fewer named barriers, or larger blocks";
  }
  out.push_back({"low-occupancy", 0,
                 fmt::format("Only {} of {} warps fit on a multiprocessor, because {}", now.warps,
                             now.most_warps, cause),
                 remedy, 1,
                 [factor, merges = now.limit == "blocks"](Workload& cured) {
                   cured.resident_blocks *= factor;
                   if (merges) cured.block_start_factor = 0.25;
                 },
                 now.limit == "registers" ? 1.15 : 1.05});
}

}  // namespace warpsmith
