// Follows one warp from its first instruction to its exit, with its lanes parting and meeting again.
#pragma once

#include "core/analysis/flow.hpp"
#include "core/values/branches.hpp"
#include "core/values/loop_sampler.hpp"
#include "core/values/memory_tracer.hpp"

namespace warpsmith {

class WarpTracer {
 public:
  // Adds to `lanes`, `taken` and the causes of `trace.instructions`, and to the loops and `doubtful`.
  WarpTracer(const KernelAnalysis& analysis, const Environment& environment, MemoryTracer& memory,
             Trace& trace);

  // The warp stands for `weight` warps. It is given up when work() passes `work_limit`.
  void run(const Dimensions& block_index, uint32_t warp_index, double weight, uint64_t work_limit);
  uint64_t work() const { return work_; }
  const std::vector<Stretch>& stretches() const { return stretches_; }
  // How often the last warp ran each stretch, without its weight.
  const std::vector<double>& counts() const { return counts_; }

 private:
  struct Call {
    uint32_t stretch = 0;  // that made it
    double weight = 1;     // of its caller
    friend bool operator==(const Call& a, const Call& b) { return a.stretch == b.stretch; }
  };
  // Lanes that run together.
  struct Path {
    uint32_t stretch = 0;
    LaneMask lanes = 0;
    uint32_t from = no_instruction;  // the block before, in the same function
    uint32_t narrowed_by = no_instruction;
    bool narrowed_by_data = false;
    double weight = 1;  // of the loops around the calls
    std::vector<Call> calls;
  };

  void follow(Path& path, uint64_t work_limit);
  double enter(const Path& path, const Stretch& stretch);
  void execute(const Path& path, const Stretch& stretch, double weight);
  LaneMask lanes_taking(Path& path, const Stretch& stretch, double weight);
  // Returns false once the path has ended or waits.
  bool leave(Path& path, const Stretch& stretch, double weight);
  bool jump(Path& path, const Stretch& stretch, double weight);
  void release();

  const FlowGraph& flow_;
  const std::vector<Operation>& operations_;
  std::vector<Stretch> stretches_;
  MemoryTracer& memory_;
  Trace& trace_;
  Warp warp_;
  LoopSampler loops_;
  std::vector<double> counts_;
  std::vector<Path> ready_, waiting_;
  std::array<uint32_t, flag_count> flag_writers_{};
  Lanes table_offsets_;
  LaneMask threads_ = 0, running_ = 0;
  double warp_weight_ = 1;
  uint64_t work_ = 0;
};

}  // namespace warpsmith
