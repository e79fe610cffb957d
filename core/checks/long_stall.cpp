// A stall that no latency asks for only holds the warp back.
#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/checks/hazard_text.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

void check_long_stall(const KernelAnalysis& analysis, Diagnostics& out) {
  // Compilers pad by a few cycles to spread the work of a unit.
  constexpr int worth_telling = 4;
  constexpr size_t most_hints = 3;
  const Kernel& kernel = analysis.kernel();
  if (!has_controls(analysis)) return;
  const Hazards& hazards = analysis.hazards();
  // What an unknown instruction needs is unknown.
  if (has_any(analysis, [](const Instruction& own) { return own.form == nullptr; })) return;
  std::vector<uint32_t> roomy;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const int spare = hazards.slack[index].spare_stall;
    const Instruction& instruction = analysis[index];
    if (spare < worth_telling || instruction.control_origin != ControlOrigin::written) continue;
    // Compilers also space out what goes into a queue, and stall where the warp is about to wait anyway.
    const bool waits_next =
        index + 1 < kernel.instructions.size() && analysis[index + 1].control.wait_mask != 0;
    if (!waits_next && !traits(kernel.arch, instruction).variable_latency) roomy.push_back(index);
  }
  // Those in the deepest loops first, then the longest.
  const FlowGraph& flow = analysis.flow();
  std::ranges::stable_sort(roomy, std::greater(), [&](uint32_t index) {
    const int loop = flow.blocks[flow.block_of[index]].loop;
    return std::pair(loop < 0 ? 0 : flow.loops[loop].depth, hazards.slack[index].spare_stall);
  });
  roomy.resize(std::min(roomy.size(), most_hints));
  for (const uint32_t index : roomy) {
    const int spare = hazards.slack[index].spare_stall;
    const Instruction& instruction = analysis[index];
    const int enough = instruction.control.stall - spare;
    Diagnostic& found =
        out.hint("long-stall", control_place(instruction),
                 fmt::format("a stall of {} is enough here; {} holds the warp back for {} more", enough,
                             instruction.control.stall, cycles_text(spare)));
    fix_control(found, analysis, index, with_stall(kernel.arch, instruction.control, enough),
                fmt::format("Lower the stall to {}", enough));
  }
}

}  // namespace warpsmith
