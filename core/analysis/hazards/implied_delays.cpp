#include "core/analysis/hazards/implied_delays.hpp"

#include <algorithm>
#include <array>

#include "core/machine/ports.hpp"

namespace warpsmith {
namespace {

// Measured on Hopper, where they hold under a false guard too.
constexpr int quickest_result = 13, quickest_read = 8, quickest_arithmetic = 4;

bool in_one_block(const Steps& steps, uint32_t first, uint32_t second) {
  return first < second && steps.flow.block_of[first] == steps.flow.block_of[second];
}

int soonest_result(const Traits& traits) {
  if (traits.pipe == Pipe::memory || traits.pipe == Pipe::special || traits.pipe == Pipe::texture)
    return quickest_result;
  return traits.typical_latency > slowest_full_unit ? traits.typical_latency / 2 : quickest_arithmetic;
}

// The cycles from `first` to `second`, counting the waits for what is issued from `start` on.
int distance(const Steps& steps, uint32_t start, uint32_t first, uint32_t second) {
  // For each scoreboard, when its latest setters are done at the soonest, the youngest first.
  std::array<std::array<int, 4>, Control::scoreboard_count> done_at{};
  int time = 0, first_time = 0;
  for (uint32_t index = start; index < second; ++index) {
    const Step& step = steps[index];
    const auto set = [&](int scoreboard, int cycles) {
      if (scoreboard >= Control::scoreboard_count) return;
      std::shift_right(done_at[scoreboard].begin(), done_at[scoreboard].end(), 1);
      done_at[scoreboard][0] = time + cycles;
    };
    if (index == first) first_time = time;
    if (step.waits.counted < Control::scoreboard_count && step.waits.remaining < done_at[0].size())
      time = std::max(time, done_at[step.waits.counted][step.waits.remaining]);
    if (step.traits->variable_latency) {
      if (step.traits->pipe == Pipe::memory) set(step.control.read_scoreboard, quickest_read);
      set(step.control.write_scoreboard, soonest_result(*step.traits));
    }
    // A BAR that blocks and a MEMBAR go through the memory queue and back, and ptxas takes B2R to do so too.
    const bool blocks =
        step.traits->effect == Effect::pinned &&
        (step.traits->queue == Queue::shared || steps.kernel.instructions[index].mnemonic == "B2R");
    time += blocks && !step.guard.exists() && !step.never ? quickest_result : step.stall;
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      if (steps[index + 1].control.waits_for(scoreboard)) time = std::max(time, done_at[scoreboard][0]);
    }
  }
  return time - first_time;
}

}  // namespace

int distance_with_waits(const Steps& steps, uint32_t first, uint32_t second) {
  return in_one_block(steps, first, second) ? distance(steps, first, first, second) : 0;
}

int likely_distance(const Steps& steps, uint32_t first, uint32_t second) {
  if (!in_one_block(steps, first, second)) return 0;
  const uint32_t begin = steps.flow.blocks[steps.flow.block_of[first]].begin;
  return distance(steps, first - std::min<uint32_t>(first - begin, quickest_result), first, second);
}

}  // namespace warpsmith
