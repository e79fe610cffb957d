// Skips through steady loops. Once the counters and the exit tests of a loop have moved by the same steps for
// a few iterations, the trip count follows. A few iterations spread over the rest then stand for all of them.
#pragma once

#include "core/values/warp.hpp"

namespace warpsmith {

class LoopSampler {
 public:
  explicit LoopSampler(const KernelAnalysis& analysis);

  // How many iterations the present one stands for.
  double weight(int loop) const { return runs_[loop].weight; }
  // The same for the loops around it, together.
  double outer_weight(int loop) const;
  // Those that were really run since the loop was entered.
  uint32_t iterations(int loop) const { return runs_[loop].iterations; }
  void enter(int loop, LaneMask path);
  // At the start of each later iteration. May move the warp ahead. `work` is what has been spent so far.
  void repeat(int loop, Warp& warp, LaneMask path, uint64_t work);
  // Before each instruction of a loop.
  void observe(uint32_t index, const Warp& warp, LaneMask path) {
    if (test_of_[index] >= 0) measure(tests_[test_of_[index]], warp, path);
  }

 private:
  using Gaps = std::array<int64_t, warp_size>;

  // A comparison that an exit depends on. Its gap is the difference of its two sides, in the last iterations.
  struct ExitTest {
    const Operation* operation = nullptr;
    int loop = 0;
    uint32_t steady = 0;  // iterations in a row that have a gap
    uint32_t last_iteration = 0;
    std::array<Gaps, 3> gaps{};
  };
  struct Counter {
    Location slot = 0;
    uint32_t steady = 0;  // iterations in a row with this step
    LaneWords value{}, step{};
  };
  struct Run {
    int outer = -1;  // the nearest loop around it that can be sampled
    std::vector<Counter> counters;
    std::vector<uint32_t> tests;
    Location stack_end = Warp::first_stack_slot;  // of the slots that are among the counters
    bool stores_to_stack = false;
    LaneMask path = 0;
    uint32_t iterations = 0, in_a_row = 0;
    uint64_t work = 0;  // at the start of the last iteration
    double weight = 1;
    // While sampling: of the `length` iterations, the next to run would be number `position`.
    uint64_t length = 0, position = 0, samples = 0, sampled = 0;
  };

  void find_counters(const KernelAnalysis& analysis, int loop);
  void find_tests(const KernelAnalysis& analysis, int loop);
  void measure(ExitTest& test, const Warp& warp, LaneMask path);
  uint64_t iterations_left(const Run& run) const;
  static void go_to_next_sample(Run& run, Warp& warp);

  std::vector<Run> runs_;
  std::vector<ExitTest> tests_;
  std::vector<int32_t> test_of_;  // by instruction
};

}  // namespace warpsmith
