// A cubin also runs on the later chips of its family, so code that needs one of those can still be right.
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/borrowed.hpp"

namespace warpsmith {

void check_needs_newer_chip(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const std::vector<uint32_t> needy = select(
      analysis, [&](const Instruction& own) { return needs_sm_52(kernel.arch, own) && own.form != nullptr; });
  if (needy.empty()) return;
  const Instruction& instruction = analysis[needy[0]];
  out.warning("needs-newer-chip", instruction.place(instruction.source.opcode),
              "F16x2 needs sm_52 or sm_53, so this kernel must not run on an sm_50 GPU, which reads the "
              "same bits as .U128");
}

}  // namespace warpsmith
