#include "tools/timing/survey.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/analysis/flow.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

void Survey::add(const Kernel& kernel) {
  const FlowGraph flow = build_flow(kernel);
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    if (!flow.blocks[flow.block_of[index]].reachable) continue;
    const Instruction& instruction = kernel.instructions[index];
    const Traits& own = traits(kernel.arch, instruction);
    Counts& counts = opcodes_[{own.group, instruction.mnemonic.view()}];
    ++counts.all;
    counts.variable = own.variable_latency;
    counts.write_scoreboards += instruction.control.write_scoreboard != Control::no_scoreboard ? 1 : 0;
    counts.read_scoreboards += instruction.control.read_scoreboard != Control::no_scoreboard ? 1 : 0;
    counts.least_stall = std::min<int>(counts.least_stall, instruction.control.stall);
    if (instruction.control.stall == 0 && chip(kernel.arch).dual_issue &&
        index + 1 < kernel.instructions.size()) {
      counts.paired_with.insert(traits(kernel.arch, kernel.instructions[index + 1]).group);
    }
  }
}

std::string Survey::text() const {
  std::string text =
      "group\tmnemonic\tlatency\tcount\twrite barriers\tread barriers\tleast stall\tdual-issued before\n";
  for (const auto& [names, counts] : opcodes_) {
    text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", names.first, names.second,
                        counts.variable ? "variable" : "fixed", counts.all, counts.write_scoreboards,
                        counts.read_scoreboards, counts.least_stall, fmt::join(counts.paired_with, " "));
  }
  return text;
}

}  // namespace warpsmith
