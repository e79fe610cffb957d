// Registers start with whatever an earlier warp left in them.
#include <fmt/format.h>

#include "core/analysis/liveness.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {

void check_uninitialized_read(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  // Lines cut out of a listing have their writes elsewhere.
  if (kernel.notation == Notation::listing && kernel.name.empty()) return;
  LocationSet reported;
  for (const UnwrittenRead& read : unwritten_reads(kernel, analysis.accesses(), analysis.flow())) {
    const Instruction& instruction = analysis[read.instruction];
    if (reported.contains(read.location) || instruction.guard.never()) continue;
    // P2R saves all predicates, used or not.
    if (read.access.operand == Access::implicit && read.access.first.file != RegisterFile::carry) continue;
    // Compilers fill a register with these a part at a time.
    if (has_trait(analysis.kernel().arch, instruction, Trait::partial_write)) continue;
    reported.insert(read.location);
    const std::string name = read.access.count == 1
                                 ? register_text(instruction, read.access)
                                 : fmt::format("{}, part of {},", location_name(kernel, read.location),
                                               register_text(instruction, read.access));
    out.warning("uninitialized-read", place_of(instruction, read.access),
                name + " is read here, but nothing writes it on any path that leads here");
  }
}

}  // namespace warpsmith
