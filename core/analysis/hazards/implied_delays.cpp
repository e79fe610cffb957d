#include "core/analysis/hazards/implied_delays.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/machine/busy_units.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {
namespace {

bool in_one_block(const Steps& steps, uint32_t first, uint32_t second) {
  return first < second && steps.flow.block_of[first] == steps.flow.block_of[second];
}

int soonest_result(const Traits& traits) {
  if (traits.pipe == Pipe::memory || traits.pipe == Pipe::special || traits.pipe == Pipe::texture)
    return quickest_result;
  return traits.typical_latency > slowest_full_unit ? traits.typical_latency / 2 : quickest_arithmetic;
}

// Issues instructions as early as the hardware can, given nothing before the first.
class Clock {
 public:
  Clock(const Steps& steps, Delays delays) : steps_(&steps), delays_(delays) {}

  // Returns the cycle in which the instruction issues.
  int issue(uint32_t index) {
    const Step& step = (*steps_)[index];
    if (delays_ == Delays::stalls_only) {
      last_issue_ = std::exchange(next_, next_ + step.stall);
      return last_issue_;
    }
    const Arch arch = steps_->kernel.arch;
    const Instruction& instruction = steps_->kernel.instructions[index];
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      if (step.control.waits_for(scoreboard)) next_ = std::max(next_, done_at_[scoreboard][0]);
    }
    if (const BusyUnit busy = busy_unit(arch, instruction); busy.unit != Pipe::none) {
      int& free = free_at_[static_cast<size_t>(busy.unit)];
      const int more = delays_ == Delays::saturated ? busy.more : 0;
      // Such a unit was taken in the cycle before the first instruction.
      next_ = std::max({next_, free, more > 0 ? busy.cycles + more - 1 : 0});
      free = next_ + busy.cycles + more;
    }
    last_issue_ = next_;
    if (step.waits.counted < Control::scoreboard_count && step.waits.remaining < done_at_[0].size())
      next_ = std::max(next_, done_at_[step.waits.counted][step.waits.remaining]);
    if (step.traits->variable_latency) {
      if (step.traits->pipe == Pipe::memory) set(step.control.read_scoreboard, quickest_read);
      set(step.control.write_scoreboard, soonest_result(*step.traits));
    }
    // A BAR that blocks and a MEMBAR go through the memory queue and back.
    const bool blocks =
        step.traits->effect == Effect::pinned && !step.guard.exists() && !step.never &&
        (step.traits->queue == Queue::shared || has_trait(arch, instruction, Trait::round_trip));
    next_ += blocks ? quickest_result
                    : std::max<int>(step.stall, step.control.yield ? chip(arch).yield_cycles : 0);
    return last_issue_;
  }

  void jump() {
    const int cycles = delays_ != Delays::stalls_only ? chip(steps_->kernel.arch).jump_cycles : quickest_jump;
    next_ = std::max(next_, last_issue_ + cycles);
  }

 private:
  void set(int scoreboard, int cycles) {
    if (scoreboard >= Control::scoreboard_count) return;
    std::shift_right(done_at_[scoreboard].begin(), done_at_[scoreboard].end(), 1);
    done_at_[scoreboard][0] = next_ + cycles;
  }

  const Steps* steps_;
  Delays delays_;
  int next_ = 0;
  int last_issue_ = 0;
  std::array<int, pipe_count> free_at_{};
  // For each scoreboard, when its latest setters are done at the soonest, the youngest first.
  std::array<std::array<int, 4>, Control::scoreboard_count> done_at_{};
};

int distance(const Steps& steps, uint32_t start, uint32_t first, uint32_t second, Delays delays) {
  Clock clock(steps, delays);
  int first_time = 0;
  for (uint32_t index = start; index < second; ++index) {
    const int time = clock.issue(index);
    if (index == first) first_time = time;
  }
  return clock.issue(second) - first_time;
}

}  // namespace

bool visit_within(const Steps& steps, uint32_t first, int cycles, Delays delays,
                  const std::function<bool(const Successor&)>& visit) {
  struct Path {
    Clock clock;
    Successor at;
  };
  int budget = 1024;
  std::vector<Path> forks;
  Path path{Clock(steps, delays), {first}};
  path.clock.issue(first);
  for (bool goes_on = true; budget-- > 0;) {
    if (goes_on) {
      const uint32_t index = path.at.index;
      const Block& block = steps.flow.blocks[steps.flow.block_of[index]];
      path.at = {index + 1, index, path.at.stalls + steps[index].stall};
      goes_on = index + 1 < block.end;
      for (size_t edge = 0; !goes_on && !block.calls_outside && edge < block.successors.size(); ++edge) {
        Path& fork = forks.emplace_back(path);
        fork.at.index = steps.flow.blocks[block.successors[edge].block].begin;
        if (block.successors[edge].kind == EdgeKind::fall) continue;
        fork.clock.jump();
        fork.at.stalls += std::max(0, quickest_jump - steps[index].stall);
      }
    }
    if (!goes_on) {
      if (forks.empty()) return true;
      path = forks.back();
      forks.pop_back();
    }
    goes_on = path.clock.issue(path.at.index) < cycles && visit(path.at);
  }
  return false;
}

bool is_delayed(const Steps& steps, uint32_t first, uint32_t second, int cycles) {
  bool reached = false;
  const auto look = [&](const Successor& next) {
    reached |= next.index == second;
    return !reached;
  };
  return visit_within(steps, first, cycles, Delays::implied, look) && !reached;
}

int least_distance(const Steps& steps, uint32_t first, uint32_t second) {
  return in_one_block(steps, first, second) ? distance(steps, first, first, second, Delays::implied) : 0;
}

int distance_after_waits(const Steps& steps, uint32_t first, uint32_t second) {
  if (!in_one_block(steps, first, second)) return 0;
  const uint32_t begin = steps.flow.blocks[steps.flow.block_of[first]].begin;
  return distance(steps, first - std::min<uint32_t>(first - begin, quickest_result), first, second,
                  Delays::implied);
}

int distance_when_saturated(const Steps& steps, uint32_t first, uint32_t second) {
  if (!in_one_block(steps, first, second)) return 0;
  const bool in_alu = steps[first].traits->pipe == Pipe::alu;
  return in_alu ? distance(steps, first, first, second, Delays::saturated) : 0;
}

}  // namespace warpsmith
