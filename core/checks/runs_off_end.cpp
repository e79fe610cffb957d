// After a kernel's last instruction comes a branch to itself, so a thread that gets there hangs the GPU.
#include <algorithm>

#include "core/analysis/flow.hpp"
#include "core/checks/checks.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {
namespace {

// The instruction that falls into a closing self-branch that the text holds, as extracted kernels do.
std::optional<uint32_t> falls_into_closing_branch(const KernelAnalysis& analysis) {
  const FlowGraph& flow = analysis.flow();
  const auto last = std::find_if(flow.blocks.rbegin(), flow.blocks.rend(),
                                 [&](const Block& block) { return analysis[block.begin].mnemonic != "NOP"; });
  if (last == flow.blocks.rend() || !last->reachable || last->begin == 0 || last->end - last->begin != 1 ||
      last->successors.size() != 1 || last->successors[0].block != flow.block_of[last->begin]) {
    return {};
  }
  // The compiler ends with a call or a trap that does not come back, and perhaps NOPs.
  uint32_t before = last->begin - 1;
  while (before > 0 && analysis[before].mnemonic == "NOP") --before;
  const bool falls = std::ranges::any_of(last->predecessors, [&](const Edge& edge) {
    return edge.kind == EdgeKind::fall && flow.blocks[edge.block].reachable;
  });
  if (!falls || has_trait(analysis.kernel().arch, analysis[before], Trait::trap) ||
      traits(analysis.kernel().arch, analysis[before]).flow == FlowKind::call) {
    return {};
  }
  return before;
}

}  // namespace

void check_runs_off_end(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  // Lines cut out of a listing go on elsewhere.
  if (kernel.notation == Notation::listing && kernel.name.empty()) return;
  std::optional<uint32_t> index = analysis.flow().runs_off_end;
  if (!index) index = falls_into_closing_branch(analysis);
  if (!index || analysis[*index].form == nullptr) return;

  const Instruction& last = analysis[*index];
  Diagnostic& diagnostic =
      out.error("runs-off-end", last.place(),
                "execution can go on from here past the end of the kernel, where it hangs; end it with EXIT");
  diagnostic.hazard = true;
  if (*index + 1 == kernel.instructions.size() || !analysis.flow().runs_off_end) {
    diagnostic.fix("Add EXIT", insert_after(analysis.text(), kernel, last, {.stall = 5}, "EXIT;"));
  }
}

}  // namespace warpsmith
