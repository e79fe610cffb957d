#include "core/cost/cost.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/cost/issue_model.hpp"
#include "core/cost/spills.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

struct Inputs {
  const Kernel& kernel;
  const FlowGraph& flow;
  const std::vector<BankUse>& banks;
  // These two are empty if only the time matters.
  std::vector<uint16_t> pressure;
  std::vector<bool> spills;

  bool reachable(uint32_t index) const { return flow.blocks[flow.block_of[index]].reachable; }
};

// Issues one instruction, and adds it to the region.
InstructionCost run(const Inputs& in, IssueModel& model, uint32_t index, RegionCost& region) {
  throw_if_cancelled();
  if (!in.reachable(index)) return {.issue = model.now()};
  const Instruction& instruction = in.kernel.instructions[index];
  InstructionCost cost = model.issue(instruction, in.banks[index].cost);
  cost.conflict = in.banks[index].cost.avoidable() > 0;
  ++region.instructions;
  region.cycles += cost.waited + cost.cycles;
  region.stall_cycles += instruction.control.stall;
  region.wait_cycles += cost.waited;
  region.bank_cycles += cost.bank_cycles;
  region.conflicts += cost.conflict ? 1 : 0;
  if (in.pressure.empty()) return cost;
  cost.live = in.pressure[index];
  region.spills += in.spills[index] ? 1 : 0;
  region.live = std::max<int>(region.live, cost.live);
  return cost;
}

// The first pass leaves the loads in flight that the second has to wait for, so the second is no quicker.
RegionCost loop_cost(const Inputs& in, int loop, uint64_t enough = UINT64_MAX) {
  constexpr int deepest_loop = 16;  // each level takes another pass over its body
  IssueModel model(in.kernel.arch);
  RegionCost region{in.flow.loops[loop].span};
  for (int pass = 0; pass < 2 && region.cycles <= enough && in.flow.loops[loop].depth <= deepest_loop;
       ++pass) {
    region = {region.span};
    for_each_in_loop(in.flow, loop, [&](uint32_t index) {
      if (region.cycles <= enough) run(in, model, index, region);
    });
    region.cycles += model.take_branch();
  }
  return region;
}

std::vector<ScoreboardSpan> scoreboard_spans(const Kernel& kernel) {
  const auto count = static_cast<uint32_t>(kernel.instructions.size());
  std::vector<ScoreboardSpan> spans;
  std::array<std::vector<size_t>, Control::scoreboard_count> open;
  for (uint32_t index = 0; index < count; ++index) {
    throw_if_cancelled();
    const Instruction& instruction = kernel.instructions[index];
    const ScoreboardWaits waits = scoreboard_waits(kernel.arch, instruction);
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      std::vector<size_t>& waiting = open[scoreboard];
      const size_t remaining = (waits.mask >> scoreboard & 1) != 0 ? 0
                               : waits.counted == scoreboard       ? waits.remaining
                                                                   : waiting.size();
      const size_t done = waiting.size() - std::min(remaining, waiting.size());
      for (size_t item = 0; item < done; ++item) spans[waiting[item]].waiter = index;
      waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(done));
    }
    for (const bool write : {true, false}) {
      const uint8_t scoreboard =
          write ? instruction.control.write_scoreboard : instruction.control.read_scoreboard;
      if (scoreboard >= Control::scoreboard_count) continue;
      open[scoreboard].push_back(spans.size());
      spans.push_back({scoreboard, write, index, count});
    }
  }
  return spans;
}

std::vector<ClockedSpan> clocked_spans(const Kernel& kernel, const FlowGraph& flow,
                                       const std::vector<InstructionCost>& timeline) {
  static const Symbol clock("SR_CLOCKLO");
  std::vector<ClockedSpan> spans;
  for (const Block& block : flow.blocks) {
    std::optional<uint32_t> previous;
    for (uint32_t index = block.begin; index < block.end && block.reachable; ++index) {
      const std::vector<Operand>& operands = kernel.instructions[index].operands;
      if (operands.empty() || operands.back().terms[0].name != clock) continue;
      if (previous) spans.push_back({*previous, index, timeline[index].issue - timeline[*previous].issue});
      previous = index;
    }
  }
  return spans;
}

std::string counted(uint32_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string losses(const RegionCost& region) {
  std::string text = ", " + counted(region.conflicts, "register bank conflict");
  if (region.spills > 0) text += ", " + counted(region.spills, "spill");
  return text;
}

KernelCost estimate_cost(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  const Inputs in{kernel, analysis.flow(), analysis.banks(), analysis.liveness().pressure(),
                  find_spills(analysis)};
  KernelCost cost{.whole = {{0, static_cast<uint32_t>(kernel.instructions.size())}}};
  IssueModel model(kernel.arch);
  cost.timeline.reserve(kernel.instructions.size());
  bool uses_shared = false;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    cost.timeline.push_back(run(in, model, index, cost.whole));
    uses_shared = uses_shared || (kernel.shared_bytes.value_or(0) == 0 &&
                                  traits(kernel.arch, analysis[index]).space == MemorySpace::shared);
  }
  for (int loop = 0; loop < std::ssize(in.flow.loops); ++loop) cost.loops.push_back(loop_cost(in, loop));
  const BlockNeeds needs = block_needs(analysis);
  cost.registers = needs.registers;
  cost.occupancy = occupancy(kernel.arch, needs);
  cost.shared_size_unknown = uses_shared;
  cost.scoreboards = scoreboard_spans(kernel);
  cost.clocked = clocked_spans(kernel, in.flow, cost.timeline);
  return cost;
}

}  // namespace

const KernelCost& cost_of(const KernelAnalysis& analysis) {
  return analysis.derived([&] { return estimate_cost(analysis); });
}

RegionCost time_of_loop(const KernelAnalysis& analysis, int loop, uint64_t enough) {
  return loop_cost({analysis.kernel(), analysis.flow(), analysis.banks()}, loop, enough);
}

std::string summary(const KernelCost& cost) {
  return fmt::format("{}, {}, {}{}% occupancy, about {}{}", counted(cost.whole.instructions, "instruction"),
                     counted(cost.registers, "register"), cost.shared_size_unknown ? "at most " : "",
                     cost.occupancy.percent(), counted(cost.whole.cycles, "cycle"), losses(cost.whole));
}

std::string loop_summary(const RegionCost& loop) {
  const std::string banks = loop.bank_cycles == 0 ? "" : fmt::format(" ({} lost to banks)", loop.bank_cycles);
  return fmt::format("{}, {}, about {} an iteration{}{}", counted(loop.instructions, "instruction"),
                     counted(loop.live, "live register"), counted(loop.cycles, "cycle"), banks, losses(loop));
}

}  // namespace warpsmith
