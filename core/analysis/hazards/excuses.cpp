#include "core/analysis/hazards/excuses.hpp"

#include <array>

namespace warpsmith {
namespace {

bool in_one_block(const Steps& steps, uint32_t first, uint32_t second) {
  return first < second && steps.flow.block_of[first] == steps.flow.block_of[second];
}

}  // namespace

int distance_with_waits(const Steps& steps, uint32_t first, uint32_t second) {
  constexpr int quickest_variable_latency = 13, quickest_arithmetic = 4;
  if (!in_one_block(steps, first, second)) return 0;
  std::array<int, Control::barrier_count> clear_at{};
  int time = 0;
  for (uint32_t index = first; index < second; ++index) {
    const Step& step = steps[index];
    const Pipe pipe = step.traits->pipe;
    const bool slow = pipe == Pipe::memory || pipe == Pipe::special || pipe == Pipe::texture;
    // Before sm_70, ptxas counts on this also where the guard may be false.
    const bool runs = !steps.kernel.arch.wide() || (!step.guard.exists() && !step.never);
    if (step.traits->variable_latency && runs && step.control.write_barrier < Control::barrier_count) {
      clear_at[step.control.write_barrier] = time + (slow ? quickest_variable_latency : quickest_arithmetic);
    }
    // A BAR that blocks and a MEMBAR go through the memory queue and back, and ptxas takes B2R to do so too.
    const bool blocks =
        step.traits->effect == Effect::pinned &&
        (step.traits->queue == Queue::shared || steps.kernel.instructions[index].mnemonic == "B2R");
    time += blocks && !step.guard.exists() && !step.never ? quickest_variable_latency : step.stall;
    for (int barrier = 0; barrier < Control::barrier_count; ++barrier) {
      if (steps[index + 1].control.waits_for(barrier)) time = std::max(time, clear_at[barrier]);
    }
  }
  return time;
}

}  // namespace warpsmith
