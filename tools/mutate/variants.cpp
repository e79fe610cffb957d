#include "tools/mutate/variants.hpp"

#include <numeric>
#include <random>

#include "core/analysis/hazards.hpp"
#include "core/machine/timing.hpp"
#include "core/schedule/dependences.hpp"
#include "tools/mutate/data_paths.hpp"

namespace warpsmith {
namespace {

class Weakener {
 public:
  explicit Weakener(Kernel kernel)
      : kernel_(std::move(kernel)),
        accesses_(kernel_),
        flow_(build_flow(kernel_)),
        skeleton_(kernel_, flow_),
        unchanged_(hazard_count()) {}

  void cut_stall(uint32_t index) {
    const Instruction& instruction = kernel_.instructions[index];
    if (!is_free(index) || instruction.control.stall == 0) return;
    // Without the yield flag the next instruction follows soonest. Dropping it would wake a reuse flag.
    const bool yields =
        instruction.control.yield && std::ranges::any_of(instruction.operands, &Operand::reuse);
    const auto with_stall = [&](int stall) {
      Control control = instruction.control;
      control.stall = static_cast<uint8_t>(stall);
      control.yield = yields || stall_needs_yield(kernel_.arch, stall);
      return control;
    };
    int low = 1, high = instruction.control.stall;
    while (low < high) {
      const int middle = high == instruction.control.stall ? high - 1 : (low + high) / 2;
      if (accepts(index, with_stall(middle)))
        high = middle;
      else
        low = middle + 1;
    }
    const Control least = with_stall(high);
    if (high < instruction.control.stall || (least != instruction.control && accepts(index, least)))
      take(index, least);
  }

  void drop_waits(uint32_t index) {
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count && is_free(index); ++scoreboard) {
      Control control = kernel_.instructions[index].control;
      if (!control.waits_for(scoreboard)) continue;
      control.wait_mask &= ~scoreboard_bit(scoreboard);
      if (accepts(index, control)) take(index, control);
    }
  }

  std::vector<Mutant> finish() { return std::move(taken_); }

 private:
  // Branches, fences and what serves an mbarrier stay as they are, since a fault there could hang.
  bool is_free(uint32_t index) const {
    const Traits& kind = traits(kernel_.arch, kernel_.instructions[index]);
    return flow_.blocks[flow_.block_of[index]].reachable &&
           (kind.effect < Effect::fence || kind.async != AsyncRole::none ||
            kernel_.instructions[index].mnemonic == "BAR");
  }

  size_t hazard_count() const {
    return std::ranges::count_if(
        find_hazards(kernel_, accesses_, flow_, {.hazards_only = true}).hazards,
        [](const Hazard& hazard) { return hazard.certainty != Certainty::unconfirmed; });
  }

  Mutant mutant(uint32_t index, Control control) const {
    Mutant made{"was " + to_string(kernel_.instructions[index].control), index, kernel_.instructions[index]};
    made.instruction.control = control;
    return made;
  }

  bool accepts(uint32_t index, Control control) {
    std::swap(kernel_.instructions[index].control, control);
    const bool passes = hazard_count() <= unchanged_;
    std::swap(kernel_.instructions[index].control, control);
    return passes && !skeleton_.is_harmed_by(mutant(index, control));
  }

  void take(uint32_t index, Control control) {
    skeleton_.apply(taken_.emplace_back(mutant(index, control)));
    kernel_.instructions[index].control = control;
  }

  Kernel kernel_;
  AccessTable accesses_;
  FlowGraph flow_;
  Skeleton skeleton_;
  size_t unchanged_;
  std::vector<Mutant> taken_;
};

}  // namespace

std::vector<Mutant> weaken_until_refused(Kernel kernel, unsigned seed) {
  // Each try costs a check of the whole kernel.
  constexpr size_t most_work = 4'000'000;
  std::vector<uint32_t> order(kernel.instructions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(seed));
  order.resize(std::min(order.size(), most_work / order.size()));
  Weakener weakener(std::move(kernel));
  // A wait that stays lets more stall go, and the other way round.
  for (const uint32_t index : order) {
    if (seed % 3 == 1) weakener.drop_waits(index);
  }
  for (const uint32_t index : order) weakener.cut_stall(index);
  for (const uint32_t index : order) {
    if (seed % 3 == 2) weakener.drop_waits(index);
  }
  return weakener.finish();
}

std::vector<std::vector<uint32_t>> random_orders(Kernel kernel, unsigned seed) {
  constexpr uint32_t longest_run = 48;
  for (Instruction& instruction : kernel.instructions) {
    instruction.control = {};
    instruction.control_origin = ControlOrigin::missing;
  }
  const AccessTable accesses(kernel);
  const FlowGraph flow = build_flow(kernel);
  const DependenceFinder finder(kernel, accesses, flow, nullptr);
  std::vector<uint32_t> written(kernel.instructions.size());
  std::iota(written.begin(), written.end(), 0);
  std::mt19937 dice(seed);
  std::vector<std::vector<uint32_t>> orders;
  for (const Block& block : flow.blocks) {
    for (uint32_t begin = block.begin; begin < block.end; begin += longest_run) {
      const uint32_t end = std::min(block.end, begin + longest_run);
      const ScheduleBlock run{.span = {begin, end}};
      std::vector<DependenceFinder::Overlap> asked;
      std::vector<BlockLine> lines = finder.graph(run, written, finder.context(run, written, end), asked);
      std::vector<uint32_t> ready;
      for (uint32_t line = 0; line < lines.size(); ++line) {
        if (lines[line].predecessors == 0) ready.push_back(line);
      }
      std::vector<uint32_t>& order = orders.emplace_back();
      while (!ready.empty()) {
        std::swap(ready[dice() % ready.size()], ready.back());
        const uint32_t line = ready.back();
        ready.pop_back();
        order.push_back(begin + line);
        for (const Dependent& edge : lines[line].dependents) {
          if (--lines[edge.node].predecessors == 0) ready.push_back(edge.node);
        }
      }
    }
  }
  return orders;
}

}  // namespace warpsmith
