// Registers start with whatever an earlier warp left in them.
#include <fmt/format.h>

#include "core/analysis/liveness.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {
namespace {

// As ptxas does where it keeps predicates in a register: `LOP3.LUT R8, R8, 0xfffffffd, RZ, 0xc0, !PT`.
bool clears_own_bit(const Instruction& instruction) {
  constexpr int64_t both = 0xc0;
  const std::vector<Operand>& operands = instruction.operands;
  return (instruction.mnemonic == "LOP3" || instruction.mnemonic == "ULOP3") && operands.size() == 6 &&
         operands[0].terms[0].reg == operands[1].terms[0].reg && operands[2].terms[0].is_number() &&
         !operands[2].is_address() &&
         std::has_single_bit(~static_cast<uint32_t>(operands[2].terms[0].value)) &&
         operands[4].terms[0].value == both;
}

}  // namespace

void check_uninitialized_read(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  // Lines cut out of a listing have their writes elsewhere.
  if (kernel.notation == Notation::listing && kernel.name.empty()) return;
  // An unknown instruction may write anything.
  if (std::ranges::count(analysis.forms(), nullptr) != 0) return;
  LocationSet reported;
  for (const UnwrittenRead& read : unwritten_reads(kernel, analysis.accesses(), analysis.flow())) {
    const Instruction& instruction = analysis[read.instruction];
    if (reported.contains(read.location) || instruction.guard.never()) continue;
    // P2R saves all predicates, used or not.
    if (read.access.operand == Access::implicit && read.access.first.file != RegisterFile::carry) continue;
    // Compilers fill a register with these a part at a time.
    if (has_trait(analysis.kernel().arch, instruction, Trait::partial_write) || clears_own_bit(instruction))
      continue;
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
