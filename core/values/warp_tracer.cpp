#include "core/values/warp_tracer.hpp"

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"

namespace warpsmith {
namespace {

using Side = Stretch::Side;

// Units of work, by what they cost to follow.
constexpr uint64_t lane_by_lane_work = 5, memory_work = 24, warp_work = 100, iteration_work = 10;
// Where data ends a loop, it is taken to do so no later.
constexpr uint32_t open_loop_iterations = 32;

LaneMask lanes_on(Side side) { return side == Side::taken ? all_lanes : 0; }

}  // namespace

WarpTracer::WarpTracer(const KernelAnalysis& analysis, const Environment& environment, MemoryTracer& memory,
                       Trace& trace)
    : analysis_(analysis),
      flow_(analysis.flow()),
      operations_(operations_of(analysis)),
      paths_(analysis),
      memory_(memory),
      trace_(trace),
      warp_(environment),
      loops_(analysis),
      counts_(stretches().size()) {}

void WarpTracer::run(const Dimensions& block_index, uint32_t warp_index, double weight, uint64_t work_limit) {
  std::ranges::fill(counts_, 0);
  throw_if_cancelled();
  work_ += warp_work + counts_.size() / 8;
  warp_weight_ = weight;
  memory_.start_warp();
  paths_.start(warp_.start(block_index, warp_index));
  while (std::optional<Path> path = paths_.next()) follow(*path, work_limit);
  trace_.complete &= !paths_.lost();
}

void WarpTracer::follow(Path& path, uint64_t work_limit) {
  while (path.stretch < stretches().size()) {
    if (work_ > work_limit) {
      trace_.complete = false;
      return;
    }
    const Stretch& stretch = stretches()[path.stretch];
    const double weight = enter(path, stretch);
    counts_[path.stretch] += weight;
    execute(path, stretch, weight * warp_weight_);
    const LaneMask taking = stretch.kind == FlowKind::next ? 0 : lanes_taking(path, stretch, weight);
    if (taking != 0) {
      trace_.instructions[stretch.end - 1].taken += weight * warp_weight_;
      if (jumps_by_data(stretch, table_offsets_, taking))
        trace_.doubtful += weight * warp_weight_ * stretch.at_stake;
    }
    if (!paths_.leave(path, taking, table_offsets_, weight)) return;
  }
}

// Returns how many of this warp's passes through the stretch this one stands for.
double WarpTracer::enter(const Path& path, const Stretch& stretch) {
  const Block& block = flow_.blocks[stretch.block];
  if (block.loop < 0) return path.weight;
  const double outer = path.weight * loops_.outer_weight(block.loop);
  const bool inside = path.from != no_instruction && loop_holds(flow_, block.loop, path.from);
  if (!inside) {
    loops_.enter(block.loop, path.lanes);
    trace_.loops[block.loop].entries += outer * warp_weight_;
  } else if (stretch.begin == block.begin && flow_.loops[block.loop].header == stretch.block) {
    loops_.repeat(block.loop, warp_, path.lanes, work_ += iteration_work);
  }
  return outer * loops_.weight(block.loop);
}

void WarpTracer::execute(const Path& path, const Stretch& stretch, double weight) {
  const int loop = flow_.blocks[stretch.block].loop;
  const double path_lanes = weight * std::popcount(path.lanes);
  for (uint32_t index = stretch.begin; index < stretch.end; ++index) {
    const Operation& operation = operations_[index];
    InstructionTrace& counted = trace_.instructions[index];
    if (operation.guard.is_constant() || (index + 1 == stretch.end && stretch.kind != FlowKind::next)) {
      counted.lanes += path_lanes;
    } else {
      const Flag guard = warp_.flag(operation.guard);
      const LaneMask active = guard.set & path.lanes;
      // A guard that is false in all lanes is no divergence.
      counted.lanes += active == 0 ? path_lanes : weight * std::popcount(active);
      if (active != 0 && active != path.lanes) {
        counted.narrowed_by = flag_writers_[operation.guard.flag];
        counted.narrowed_by_data = (guard.known & path.lanes) != path.lanes;
      }
    }
    if (path.narrowed_by != no_instruction) {
      counted.narrowed_by = path.narrowed_by;
      counted.narrowed_by_data = path.narrowed_by_data;
    }
    for (const uint8_t flag : operation.flags) flag_writers_[flag] = index;

    if (loop >= 0) loops_.observe(index, warp_, path.lanes);
    if (index == stretch.table_load) table_offsets_ = warp_.read(operation.sources[0], 0, table_offsets_);
    if (!operation.memory) {
      work_ += warp_.execute(operation, path.lanes) ? lane_by_lane_work : 1;
      counted.on_data |= operation.result_count != 0 && (warp_[operation.result].known & path.lanes) == 0;
      continue;
    }
    work_ += memory_work;
    memory_.execute(index, operation, warp_, path.lanes, {weight, loop >= 0 ? loops_.weight(loop) : 1});
  }
}

LaneMask WarpTracer::lanes_taking(Path& path, const Stretch& stretch, double weight) {
  const Flag condition = branch_condition(warp_, operations_[stretch.end - 1], stretch);
  const LaneMask unknown = path.lanes & ~condition.known;
  LaneMask guessed = condition.set;
  if (unknown != 0 && stretch.usual != Side::either) {
    guessed = lanes_on(stretch.usual);
  } else if (unknown != 0 && !is_range_check(analysis_, stretch.end - 1)) {
    trace_.doubtful += weight * warp_weight_ * stretch.at_stake;
    if (stretch.leaves != Side::either) {
      const int loop = flow_.blocks[stretch.block].loop;
      trace_.loops[loop].open = true;
      if (loops_.iterations(loop) + 1 >= open_loop_iterations) guessed = lanes_on(stretch.leaves);
    }
  }
  const LaneMask taking = path.lanes & ((condition.set & ~unknown) | (guessed & unknown));
  if (taking != 0 && taking != path.lanes && path.narrowed_by == no_instruction) {
    path.narrowed_by = stretch.end - 1;
    path.narrowed_by_data = unknown != 0;
  }
  return taking;
}

}  // namespace warpsmith
