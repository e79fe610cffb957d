#include "core/schedule/operand_order.hpp"

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr size_t beam_width = 12;
// A cycle outweighs any number of sources that are merely cached, and those outweigh a swap.
constexpr int64_t cycle_weight = 1 << 12, read_weight = 4;

// One way to order the operands so far. A swap changes what the cache holds for later instructions, so the
// best few are followed side by side.
struct Trial {
  ReuseCache cache;
  int64_t cost = 0;
  int32_t last_swap = -1;
  uint32_t recent = 0;  // its last choices, as bits
};

struct Swap {
  uint32_t instruction = 0;
  int32_t before = -1;
};

void order_block(Kernel& kernel, const AccessTable& accesses, const Block& block) {
  std::vector<Trial> beam{{ReuseCache(kernel.arch)}}, next;
  std::vector<Swap> swaps;
  for (uint32_t index = block.begin; index < block.end; ++index) {
    const Instruction& instruction = kernel.instructions[index];
    const Traits& kind = traits(kernel.arch, instruction);
    BankSources sources = bank_sources(kernel, instruction, accesses[index]);
    for (BankSource& source : sources) source.flagged = true;
    const bool commutes = can_swap_sources(kernel.arch, instruction, sources);
    next.clear();
    for (const Trial& trial : beam) {
      for (uint32_t swap = 0; swap <= (commutes ? 1 : 0); ++swap) {
        Trial& own = next.emplace_back(trial);
        BankSources read = sources;
        if (swap != 0) std::swap(read[0].first, read[1].first);
        own.cache.issue(kernel, index, accesses[index], read);
        own.cost += cycle_weight * std::max<int>(bank_cost(kernel.arch, read).cycles, kind.issue_interval) +
                    read_weight * std::ranges::count(read, false, &BankSource::cached) + swap;
        if (commutes) own.recent = (own.recent << 1 | swap) & 0x3f;
        if (swap == 0) continue;
        swaps.push_back({index, own.last_swap});
        own.last_swap = static_cast<int32_t>(swaps.size()) - 1;
      }
    }
    std::ranges::stable_sort(next, {}, &Trial::cost);
    beam.clear();
    for (const Trial& trial : next) {
      if (beam.size() < beam_width && std::ranges::count(beam, trial.recent, &Trial::recent) == 0)
        beam.push_back(trial);
    }
  }
  for (int32_t at = beam[0].last_swap; at >= 0; at = swaps[at].before) {
    Instruction& instruction = kernel.instructions[swaps[at].instruction];
    const BankSources sources = bank_sources(kernel, instruction, accesses[swaps[at].instruction]);
    std::swap(instruction.operands[sources[0].operand], instruction.operands[sources[1].operand]);
  }
}

}  // namespace

void order_operands(Kernel& kernel) {
  const AccessTable accesses(kernel);
  for (const Block& block : build_flow(kernel).blocks) order_block(kernel, accesses, block);
}

}  // namespace warpsmith
