#include "core/values/trace.hpp"

#include <numeric>

#include "core/analysis/flow.hpp"
#include "core/values/warp_tracer.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t most_block_pairs = 48;

// Chooses the blocks and warps to run. A block runs with its mirror image, which is exact where the work
// grows with the block's index. The first and the last block are often special, so each stands only for
// itself.
class Sampler {
 public:
  Sampler(const KernelAnalysis& analysis, const Environment& environment, const TraceOptions& options)
      : grid_(environment.grid()),
        warps_(static_cast<uint32_t>((volume(environment.block()) + warp_size - 1) / warp_size)),
        budget_(options.work),
        trace_{.instructions = std::vector<InstructionTrace>(analysis.kernel().instructions.size()),
               .loops = std::vector<LoopTrace>(analysis.flow().loops.size())},
        memory_(environment, trace_.instructions.size(), options.l1_lines),
        tracer_(analysis, environment, memory_, trace_),
        sums_(tracer_.stretches().size()) {}

  Trace run() {
    const uint64_t blocks = volume(grid_), inner = blocks - std::min<uint64_t>(blocks, 2),
                   pairs = (inner + 1) / 2;
    // The golden ratio spreads any number of samples evenly.
    auto stride = static_cast<uint64_t>(static_cast<double>(pairs) * 0.6180339887) | 1;
    while (pairs > 0 && std::gcd(stride, pairs) != 1) ++stride;
    double sampled = 0;
    for (uint64_t pair = 0, at = pairs / 3; pair < std::min(pairs, most_block_pairs) && within(0.5);
         ++pair, at = (at + stride) % pairs) {
      for (const uint64_t block : {1 + at, inner - at}) {
        if (sampled > 0 && !within(0.75)) break;
        run_block(block);
        ++sampled;
        if (1 + at == inner - at) break;
      }
    }
    trace_.has_ends = sampled == 0 || within(0.75);
    if (sampled > 0) scale(static_cast<double>(trace_.has_ends ? inner : blocks) / sampled);
    if (trace_.has_ends) run_block(0);
    if (trace_.has_ends && blocks > 1) run_block(blocks - 1);
    return finish();
  }

 private:
  struct StretchSums {
    double executed = 0, longest = 0, busiest = 0;
  };

  bool within(double share) const {
    return static_cast<double>(tracer_.work()) <= share * static_cast<double>(budget_);
  }

  void run_block(uint64_t number) {
    const Dimensions index{static_cast<uint32_t>(number % grid_[0]),
                           static_cast<uint32_t>(number / grid_[0] % grid_[1]),
                           static_cast<uint32_t>(number / grid_[0] / grid_[1])};
    memory_.start_block();
    longest_.assign(sums_.size(), 0);
    busiest_.assign(sums_.size(), 0);
    longest_length_ = -1;
    const uint64_t before = tracer_.work();
    run_warp(index, 0, 1);
    // Where a whole block is too much, some warps stand for all but the first.
    const uint64_t others = warps_ - 1,
                   chosen = std::min(others, std::max<uint64_t>(budget_ / 5 / (tracer_.work() - before), 1));
    for (uint64_t at = 0; at < chosen; ++at) {
      const uint64_t warp = 1 + (at * others + (number + others / 2) % others) / chosen;
      run_warp(index, static_cast<uint32_t>(warp), static_cast<double>(others) / static_cast<double>(chosen));
    }
    for (size_t at = 0; at < sums_.size(); ++at) {
      sums_[at].longest += longest_[at];
      sums_[at].busiest += busiest_[at];
    }
  }

  void run_warp(const Dimensions& block, uint32_t warp, double weight) {
    tracer_.run(block, warp, weight, std::min(tracer_.work() + budget_ * 2 / 3, 2 * budget_));
    const std::vector<double>& counts = tracer_.counts();
    double length = 0;
    for (size_t at = 0; at < sums_.size(); ++at) {
      sums_[at].executed += weight * counts[at];
      busiest_[at] = std::max(busiest_[at], counts[at]);
      length += counts[at] * (tracer_.stretches()[at].end - tracer_.stretches()[at].begin);
    }
    trace_.longest_warp = std::max(trace_.longest_warp, length);
    if (length <= longest_length_) return;
    longest_length_ = length;
    longest_ = counts;
  }

  void scale(double factor) {
    memory_.scale(factor);
    trace_.doubtful *= factor;
    for (StretchSums& sums : sums_)
      sums = {sums.executed * factor, sums.longest * factor, sums.busiest * factor};
    for (LoopTrace& loop : trace_.loops) loop.entries *= factor;
    for (InstructionTrace& instruction : trace_.instructions) {
      instruction.lanes *= factor;
      instruction.taken *= factor;
    }
  }

  Trace finish() {
    for (size_t at = 0; at < sums_.size(); ++at) {
      for (uint32_t index = tracer_.stretches()[at].begin; index < tracer_.stretches()[at].end; ++index) {
        InstructionTrace& instruction = trace_.instructions[index];
        trace_.executed += instruction.executed = sums_[at].executed;
        instruction.longest = sums_[at].longest;
        instruction.busiest = sums_[at].busiest;
      }
    }
    trace_.accesses = memory_.finish();
    return std::move(trace_);
  }

  Dimensions grid_;
  uint32_t warps_;
  uint64_t budget_;
  Trace trace_;
  MemoryTracer memory_;
  WarpTracer tracer_;
  std::vector<StretchSums> sums_;
  // Of the present block, by stretch.
  std::vector<double> longest_, busiest_;
  double longest_length_ = 0;
};

}  // namespace

Trace trace_launch(const KernelAnalysis& analysis, const Environment& environment,
                   const TraceOptions& options) {
  return Sampler(analysis, environment, options).run();
}

}  // namespace warpsmith
