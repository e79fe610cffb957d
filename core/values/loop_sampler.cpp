#include "core/values/loop_sampler.hpp"

#include <bitset>
#include <utility>

#include "core/analysis/flow.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t iterations_to_learn = 3;
constexpr uint64_t endless = UINT64_MAX;
// Each level takes another pass over the loops inside it.
constexpr int deepest_loop = 16;

// A ring buffer's stage counts up for a while too, but it passes through a selection or a mask.
bool can_count(const Operation& operation) {
  if (operation.memory) return operation.memory->addresses[0].space == MemorySpace::local;
  return operation.guard.is_constant() && (operation.op == Op::move || operation.op == Op::to_uniform ||
                                           (operation.op >= Op::add && operation.op <= Op::scaled_add));
}

// Cheap iterations can be sampled more often. Eight cover whatever depends on the counter's last three bits.
uint64_t samples_for(uint64_t work) { return work < 400 ? 8 : work < 2000 ? 4 : work < 20000 ? 2 : 1; }

}  // namespace

LoopSampler::LoopSampler(const KernelAnalysis& analysis)
    : runs_(analysis.flow().loops.size()), test_of_(analysis.kernel().instructions.size(), -1) {
  for (int loop = 0; loop < std::ssize(runs_); ++loop) {
    const Loop& own = analysis.flow().loops[loop];
    runs_[loop].outer = own.depth > deepest_loop + 1 ? runs_[own.parent].outer : own.parent;
    if (own.depth > deepest_loop) continue;
    find_counters(analysis, loop);
    find_tests(analysis, loop);
  }
}

double LoopSampler::outer_weight(int loop) const {
  double product = 1;
  while ((loop = runs_[loop].outer) >= 0) product *= runs_[loop].weight;
  return product;
}

// Compilers reuse a counter's register for other values within an iteration, so the last write decides.
void LoopSampler::find_counters(const KernelAnalysis& analysis, int loop) {
  const FlowGraph& flow = analysis.flow();
  const std::vector<Operation>& operations = operations_of(analysis);
  std::bitset<first_predicate_location> counts;
  for_each_in_loop(flow, loop, [&](uint32_t index) {
    const Operation& operation = operations[index];
    runs_[loop].stores_to_stack |=
        operation.memory && operation.memory->effect == Effect::store && can_count(operation);
    for (int word = 0; word < operation.result_count; ++word)
      counts[(operation.result + word) % counts.size()] = can_count(operation);
  });
  for (Location slot = 0; slot < counts.size(); ++slot) {
    if (counts[slot]) runs_[loop].counters.push_back({slot});
  }
}

// Twice backwards through the loop's own blocks, since a predicate may come from the iteration before.
void LoopSampler::find_tests(const KernelAnalysis& analysis, int loop) {
  const FlowGraph& flow = analysis.flow();
  const std::vector<Operation>& operations = operations_of(analysis);
  const std::vector<uint32_t>& blocks = flow.loops[loop].blocks;
  std::bitset<flag_count> wanted;
  const auto want = [&](const Operation& operation) {
    wanted.set(operation.guard.flag);
    for (const FlagUse condition : operation.conditions) wanted.set(condition.flag);
    wanted.reset(true_flag);
  };
  for (size_t at = 2 * blocks.size(); at-- > 0;) {
    const Block& block = flow.blocks[blocks[at % blocks.size()]];
    const bool leaves = std::ranges::any_of(block.successors, [&](Edge edge) {
      return edge.kind != EdgeKind::call && !loop_holds(flow, loop, edge.block);
    });
    if (leaves || analysis[block.end - 1].mnemonic == "EXIT") want(operations[block.end - 1]);
    for (uint32_t index = block.end; index-- > block.begin;) {
      const Operation& operation = operations[index];
      if (std::ranges::none_of(operation.flags, [&](uint8_t flag) { return wanted[flag]; })) continue;
      for (const uint8_t flag : operation.flags)
        wanted[flag] = wanted[flag] && !operation.guard.is_constant();
      want(operation);
      if (test_of_[index] >= 0 || operation.sources.size() < 3 || operation.op == Op::opaque ||
          operation.op == Op::predicate_logic)
        continue;
      test_of_[index] = static_cast<int32_t>(tests_.size());
      runs_[loop].tests.push_back(tests_.size());
      tests_.push_back({&operation, loop});
    }
  }
}

void LoopSampler::measure(ExitTest& test, const Warp& warp, LaneMask path) {
  const Operation& operation = *test.operation;
  const Run& run = runs_[test.loop];
  std::array<Lanes, 4> scratch;
  std::array<const Lanes*, 4> words{};
  LaneMask known = all_lanes;
  for (size_t at = 0; at < words.size(); ++at) {
    words[at] = &warp.read(operation.sources[at / 2], static_cast<int>(at % 2), scratch[at]);
    known &= words[at]->known;
  }
  // An exit that depends on data is taken not to come first.
  if ((known & path) != path) return;
  test.steady = test.last_iteration + 1 == run.iterations && run.in_a_row > 0 ? test.steady + 1 : 1;
  test.last_iteration = run.iterations;
  std::shift_left(test.gaps.begin(), test.gaps.end(), 1);
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto side = [&](size_t at) {
      const uint64_t raw = uint64_t{words[2 * at + 1]->words[lane]} << 32 | words[2 * at]->words[lane];
      return static_cast<uint64_t>(integer_value(operation.sources[at], raw, operation.types[0]));
    };
    // Any other predicate turns where a sum passes zero, or else is beyond prediction and gets an uneven gap.
    const uint64_t gap = operation.op == Op::compare ? side(0) - side(1)
                         : operation.op == Op::add   ? side(0) + side(1)
                                                     : stand_in(side(0) ^ side(1));
    test.gaps.back()[lane] = static_cast<int64_t>(gap);
  }
}

// Before any test of any lane has another outcome.
uint64_t LoopSampler::iterations_left(const Run& run) const {
  uint64_t left = endless;
  for (const uint32_t number : run.tests) {
    const ExitTest& test = tests_[number];
    if (test.last_iteration + 1 != run.iterations || test.steady == 0) continue;
    if (test.steady < iterations_to_learn) return 0;
    for_each_lane(run.path, [&](int lane) {
      const auto gap = static_cast<uint64_t>(test.gaps[2][lane]);
      const uint64_t step = gap - test.gaps[1][lane];
      const auto size = [](uint64_t value) { return std::min(value, -value); };
      if (step != static_cast<uint64_t>(test.gaps[1][lane]) - test.gaps[0][lane] || (gap == 0 && step != 0))
        left = 0;
      else if (step != 0 && (gap ^ step) >> 63 != 0)
        left = std::min(left, (size(gap) - 1) / size(step));
    });
  }
  return left;
}

void LoopSampler::go_to_next_sample(Run& run, Warp& warp) {
  uint64_t target = run.length;
  if (run.sampled < run.samples) {
    // Near the middle of its stretch, and each with another remainder.
    target =
        run.length / run.samples * run.sampled + (run.length / run.samples + run.length % run.samples) / 2;
    if (run.length >= 2 * run.samples * run.samples) target += run.sampled - target % run.samples;
    target = std::clamp(target, run.position, run.length - (run.samples - run.sampled));
  }
  const auto distance = static_cast<uint32_t>(target - run.position);
  for (const Counter& counter : run.counters) {
    if (counter.steady < iterations_to_learn - 1 || distance == 0) continue;
    Lanes value = warp[counter.slot];
    const bool is_uniform = counter.slot >= first_uniform_location && counter.slot < first_predicate_location;
    for (int lane = 0; lane < warp_size; ++lane) value.words[lane] += distance * counter.step[lane];
    value.uniform = std::ranges::count(value.words, value.words[0]) == warp_size;
    warp.write(counter.slot, value, is_uniform ? all_lanes : run.path);
  }
  run.position = target + 1;
  if (run.sampled++ < run.samples) return;
  run.weight = 1;
  run.samples = run.in_a_row = 0;
}

void LoopSampler::enter(int loop, LaneMask path) {
  Run& run = runs_[loop];
  run.path = path;
  run.iterations = run.in_a_row = run.samples = 0;
  run.weight = 1;
  for (const uint32_t number : run.tests) tests_[number].steady = 0;
}

void LoopSampler::repeat(int loop, Warp& warp, LaneMask path, uint64_t work) {
  Run& run = runs_[loop];
  ++run.iterations;
  const uint64_t spent = work - std::exchange(run.work, work);
  if (std::exchange(run.path, path) != path) {
    run.weight = 1;
    run.samples = run.in_a_row = 0;
  }
  if (run.samples != 0) return go_to_next_sample(run, warp);

  while (run.stores_to_stack && run.stack_end < warp.stack_end()) run.counters.push_back({run.stack_end++});
  for (Counter& counter : run.counters) {
    const Lanes& now = warp[counter.slot];
    if ((now.known & path) == 0) {
      counter.steady = 0;
      continue;
    }
    LaneWords step{};
    for (int lane = 0; lane < warp_size; ++lane) step[lane] = now.words[lane] - counter.value[lane];
    counter.steady = run.in_a_row == 0                            ? 0
                     : counter.steady > 0 && step == counter.step ? counter.steady + 1
                                                                  : 1;
    counter.value = now.words;
    counter.step = step;
  }
  if (++run.in_a_row < iterations_to_learn) return;
  const uint64_t left = iterations_left(run), samples = samples_for(spent);
  if (left == endless || left <= samples + 1) return;
  run.length = left;
  run.samples = samples;
  run.position = run.sampled = 0;
  run.weight = static_cast<double>(left) / static_cast<double>(samples);
  go_to_next_sample(run, warp);
}

}  // namespace warpsmith
