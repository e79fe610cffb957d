// The reuse cache does not notice writes: it goes on delivering the value that it was given.
#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {
namespace {

bool overlaps(std::span<const Access> accesses, const Access& source, bool write) {
  return std::ranges::any_of(accesses, [&](const Access& access) {
    return access.write == write && access.first.file == source.first.file &&
           access.first.number < source.first.number + source.count &&
           source.first.number < access.first.number + access.count;
  });
}

}  // namespace

void check_unsafe_reuse(const KernelAnalysis& analysis, Diagnostics& out) {
  const Arch arch = analysis.kernel().arch;
  const AccessTable& accesses = analysis.accesses();
  const std::vector<BankUse>& banks = analysis.banks();
  for (uint32_t index = 0; index < banks.size(); ++index) {
    // A flag that spoils its own source gets no clean hit, so it counts as stale or as unused.
    if ((banks[index].stale_flags | banks[index].unused_flags) == 0) continue;
    const Instruction& instruction = analysis[index];
    for (const Access& source : accesses[index]) {
      if (source.write || source.reuse_slot < 0 || !instruction.operands[source.operand].reuse) continue;
      const bool own_write = overlaps(accesses[index], source, true) && can_keep_sources(arch, instruction);
      if (!own_write && (banks[index].stale_flags >> source.operand & 1) == 0) continue;
      uint32_t writer = index;
      bool read_again = false;
      while (!overlaps(accesses[writer], source, true)) {
        ++writer;
        read_again |= overlaps(accesses[writer], source, false) &&
                      reuse_cache_of(arch, analysis[writer]) == reuse_cache_of(arch, instruction);
      }
      // That read may have taken the value out: which operands share a slot is not certain on every chip.
      if (read_again) continue;
      // Kernels built by maxas keep flags across a load of the register, and compute the right result.
      if (chip(arch).loose_hand_scheduling && traits(arch, analysis[writer]).variable_latency) continue;

      const std::string name = register_text(instruction, source);
      Diagnostic& diagnostic = out.error(
          "unsafe-reuse", place_of(instruction, source),
          fmt::format(".reuse keeps the value that {} has before {} overwrites it, so a later read can get "
                      "the old value",
                      name, own_write ? "this instruction" : position_text(analysis[writer])));
      diagnostic.hazard = true;
      if (!own_write) diagnostic.note(analysis[writer].place(), name + " is overwritten here");
      diagnostic.fix("Remove .reuse",
                     set_reuse(analysis.text(), instruction.operands[source.operand], false));
    }
  }
}

}  // namespace warpsmith
