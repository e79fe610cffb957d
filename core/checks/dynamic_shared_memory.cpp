// With no static shared memory, an access to it faults unless the launch asks for some.
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {

void check_dynamic_shared_memory(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (kernel.shared_bytes != 0U || is_function(kernel)) return;
  const std::vector<uint32_t> users = select(analysis, [&](const Instruction& instruction) {
    return traits(kernel.arch, instruction).space == MemorySpace::shared && !instruction.guard.never();
  });
  if (users.empty()) return;
  const Instruction* first = &analysis[users[0]];
  out.hint("dynamic-shared-memory", first->place(first->source.opcode),
           std::string(first->mnemonic.view()) +
               " uses shared memory, but the kernel declares none: it needs dynamic shared memory at launch, "
               "or a `.shared` line");
}

}  // namespace warpsmith
