// Nobody mends compiled code one conflict at a time, and most of its conflicts cost nothing that can be
// measured. So it gets one warning for each loop that loses a noticeable share of its cycles.
#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/checks/checks.hpp"
#include "core/cost/cost.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t least_percent = 2;

// Of a loop's own instructions, without those of its inner loops.
struct LoopConflicts {
  uint32_t count = 0;
  uint32_t first = 0;
  uint32_t cycles = 0;  // that other register numbers would save, less what the stall counts cover
  uint32_t stall_cycles = 0;
};

LoopConflicts conflicts_of(const KernelAnalysis& analysis, const Loop& loop) {
  const std::vector<BankUse>& banks = analysis.banks();
  LoopConflicts found;
  for (const uint32_t number : loop.blocks) {
    const Block& block = analysis.flow().blocks[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const BankCost& cost = banks[index].cost;
      const int stall = analysis[index].control.stall;
      found.stall_cycles += stall;
      if (cost.avoidable() == 0 || stall >= cost.cycles) continue;
      if (found.count++ == 0) found.first = index;
      found.cycles += std::min(cost.avoidable(), cost.cycles - stall);
    }
  }
  return found;
}

bool is_noticeable(uint32_t lost, uint32_t cycles) {
  return lost > 0 && uint64_t{100} * lost >= uint64_t{least_percent} * cycles;
}

}  // namespace

void check_loop_bank_conflict(const KernelAnalysis& analysis, Diagnostics& out) {
  const std::vector<Loop>& loops = analysis.flow().loops;
  for (size_t number = 0; number < loops.size(); ++number) {
    const LoopConflicts conflicts = conflicts_of(analysis, loops[number]);
    // The stall counts are the least that a loop takes, which spares most kernels the simulation.
    if (!is_noticeable(conflicts.cycles, conflicts.stall_cycles)) continue;
    uint32_t with_inner_loops = 0;
    for_each_in_loop(analysis.flow(), static_cast<int>(number),
                     [&](uint32_t index) { with_inner_loops += analysis[index].control.stall; });
    if (!is_noticeable(conflicts.cycles, with_inner_loops)) continue;
    const RegionCost cost =
        time_of_loop(analysis, static_cast<int>(number), uint64_t{100} * conflicts.cycles / least_percent);
    const uint32_t lost = std::min(conflicts.cycles, cost.bank_cycles);
    if (!is_noticeable(lost, cost.cycles)) continue;
    const Instruction& first = analysis[conflicts.first];
    out.warning("bank-conflict", first.place(),
                fmt::format("this loop loses about {} of its {} cycles ({:.0f}%) to {}", lost, cost.cycles,
                            100.0 * lost / cost.cycles,
                            conflicts.count == 1 ? "a register bank conflict here"
                                                 : fmt::format("{} register bank conflicts, the first here",
                                                               conflicts.count)));
  }
}

}  // namespace warpsmith
