// Follows one warp from its first instruction to its exit, and counts what it does.
#pragma once

#include "core/analysis/flow.hpp"
#include "core/values/loop_sampler.hpp"
#include "core/values/memory_tracer.hpp"
#include "core/values/warp_paths.hpp"

namespace warpsmith {

class WarpTracer {
 public:
  // Adds to `lanes`, `taken` and the causes of `trace.instructions`, and to the loops and `doubtful`.
  WarpTracer(const KernelAnalysis& analysis, const Environment& environment, MemoryTracer& memory,
             Trace& trace);

  // The warp stands for `weight` warps. It is given up when work() passes `work_limit`.
  void run(const Dimensions& block_index, uint32_t warp_index, double weight, uint64_t work_limit);
  uint64_t work() const { return work_; }
  const std::vector<Stretch>& stretches() const { return paths_.stretches(); }
  // How often the last warp ran each stretch, without its weight.
  const std::vector<double>& counts() const { return counts_; }

 private:
  void follow(Path& path, uint64_t work_limit);
  double enter(const Path& path, const Stretch& stretch);
  void execute(const Path& path, const Stretch& stretch, double weight);
  LaneMask lanes_taking(Path& path, const Stretch& stretch, double weight);

  const KernelAnalysis& analysis_;
  const FlowGraph& flow_;
  const std::vector<Operation>& operations_;
  WarpPaths paths_;
  MemoryTracer& memory_;
  Trace& trace_;
  Warp warp_;
  LoopSampler loops_;
  std::vector<double> counts_;
  std::array<uint32_t, flag_count> flag_writers_{};
  Lanes table_offsets_;
  double warp_weight_ = 1;
  uint64_t work_ = 0;
};

}  // namespace warpsmith
