#include "tools/timing/observations.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/analysis/hazards/close_pairs.hpp"
#include "core/analysis/hazards/implied_delays.hpp"
#include "core/program/print.hpp"

namespace warpsmith {

class Observations::Observer {
 public:
  Observer(Observations& all, const Steps& steps) : all_(all), steps_(steps) {}

  int horizon = 40;
  int reach(const Touch& touch) const {
    const bool slow = steps_[touch.instruction].traits->pipe == Pipe::tensor;
    return touch.write ? (slow ? horizon : 18) : (slow ? 18 : 6);
  }

  void enter(uint32_t index) {
    finish_instruction();
    const bool starts_block = steps_.flow.blocks[steps_.flow.block_of[index]].begin == index;
    idled_ = !starts_block && idles_before(index);
    if (starts_block || steps_[index].awaited() != 0 || steps_[index - 1].traits->effect >= Effect::fence)
      last_delay_ = index;
  }

  void pair(const Touch& first, const Touch& second) {
    int distance = second.time - first.time;
    if (first.time >= 0 && first.instruction < last_delay_ &&
        !steps_[first.instruction].traits->variable_latency) {
      distance = least_distance(steps_, first.instruction, second.instruction);
    }
    if (first.guessed || distance >= reach(first)) return;
    const PortPair pair{first.file, dependence_of(first.write, second.write), first.port, second.port};
    Observation& seen = all_.pairs_[pair];
    if (distance < seen.shortest) {
      seen.shortest = distance;
      seen.first_pipe = steps_[first.instruction].traits->pipe;
      const auto& code = steps_.kernel.instructions;
      seen.example = fmt::format("{} | {} | {:#x} in {}", to_string(code[first.instruction]),
                                 to_string(code[second.instruction]), code[second.instruction].offset,
                                 steps_.kernel.name);
    }
    const Condition guard = steps_[first.instruction].guard;
    const bool certain = !guard.exists() || !second.guard.exists() || guard == second.guard;
    const bool undelayed =
        first.instruction >= last_delay_ || steps_[first.instruction].traits->variable_latency;
    if (first.time >= 0 && undelayed && certain)
      seen.shortest_plain = std::min(seen.shortest_plain, distance);
    if (idled_ && distance <= seen.shortest_plain) suspects_.emplace_back(pair, distance);
  }

  void leave(const Touch&, int) {}
  void boundary(const Touch&, uint32_t, int) {}

  void finish_instruction() {
    if (suspects_.empty()) return;
    std::ranges::sort(suspects_);
    suspects_.erase(std::unique(suspects_.begin(), suspects_.end()), suspects_.end());
    Sightings& sightings = all_.idles_[suspects_];
    sightings.kernels += std::exchange(sightings.last_kernel, all_.kernels_) != all_.kernels_ ? 1 : 0;
    suspects_.clear();
  }

 private:
  // Whether the stall before this instruction is longer than units and scoreboards ask for.
  bool idles_before(uint32_t index) const {
    const Step& previous = steps_[index - 1];
    const Step& step = steps_[index];
    if (steps_.kernel.instructions[index - 1].mnemonic == "NOP") return true;
    if (previous.traits->effect >= Effect::fence) return false;
    if (step.traits->effect >= Effect::fence)
      return previous.stall > (step.traits->pipe == Pipe::control ? 2 : 5);
    const int busy = previous.traits->pipe == step.traits->pipe ? previous.traits->issue_interval : 1;
    return previous.stall > std::max(busy, (previous.sets() & step.awaited()) != 0 ? scoreboard_latency : 1);
  }

  Observations& all_;
  const Steps& steps_;
  bool idled_ = false;
  uint32_t last_delay_ = 0;  // the last instruction that may issue later than the stalls say
  Suspects suspects_;
};

void Observations::add(const Kernel& kernel) {
  if (kernel.instructions.empty()) return;
  const FlowGraph flow = build_flow(kernel);
  const AccessTable accesses(kernel);
  const Steps steps(kernel, accesses, flow);
  Observer observer(*this, steps);
  ClosePairs(steps, observer).run();
  observer.finish_instruction();
  ++kernels_;
}

std::map<PortPair, Observation> Observations::result() const {
  std::map<PortPair, Observation> result(pairs_.begin(), pairs_.end());
  for (const auto& [suspects, sightings] : idles_) {
    std::vector<PortPair> tight, true_dependences;
    for (const auto& [pair, distance] : suspects) {
      if (distance > result.at(pair).shortest_plain) continue;
      tight.push_back(pair);
      if (pair.dependence == Dependence::read_after_write) true_dependences.push_back(pair);
    }
    // An instruction often overwrites its own source; reading it is what takes longer.
    if (!true_dependences.empty()) tight = true_dependences;
    tight.erase(std::unique(tight.begin(), tight.end()), tight.end());
    if (tight.size() == 1) result.at(tight[0]).witnesses += sightings.kernels;
  }
  for (auto& [pair, seen] : result) seen.common = seen.witnesses * 20 >= kernels_;
  return result;
}

}  // namespace warpsmith
