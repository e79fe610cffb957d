#include "core/checks/bank_fix.hpp"

#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/program/print.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t reach = 4;  // instructions looked at on either side

// The instructions around a conflict, whose sources can be changed and costed again.
class Neighbourhood {
 public:
  Neighbourhood(const KernelAnalysis& analysis, uint32_t index)
      : kernel_(analysis.kernel()), accesses_(analysis.accesses()) {
    const Block& block = analysis.flow().blocks[analysis.flow().block_of[index]];
    begin_ = index - std::min(reach, index - block.begin);
    for (uint32_t at = begin_; at < std::min(block.end, index + reach + 1); ++at) {
      BankSources& sources = sources_.emplace_back(bank_sources(kernel_, analysis[at], accesses_[at]));
      // Automatic flags follow an edit.
      for (BankSource& source : sources) source.flagged |= !kernel_.reuse_written;
    }
  }

  uint32_t begin() const { return begin_; }
  BankSources& operator[](uint32_t index) { return sources_[index - begin_]; }

  struct Cost {
    int cycles = 0;
    int stale_reads = 0;
  };
  Cost cost() {
    Cost total;
    ReuseCache cache(kernel_.arch);
    for (uint32_t index = begin_; index < begin_ + sources_.size(); ++index) {
      BankSources& sources = (*this)[index];
      cache.issue(kernel_, index, accesses_[index], sources);
      total.cycles += bank_cost(kernel_.arch, sources).cycles;
      for (const BankSource& source : sources) total.stale_reads += source.stale_by >= 0 ? 1 : 0;
    }
    return total;
  }

 private:
  const Kernel& kernel_;
  const AccessTable& accesses_;
  uint32_t begin_ = 0;
  std::vector<BankSources> sources_;
};

struct Change {
  bool swap = false;
  uint32_t keeper = 0;       // the instruction that gets a flag
  int flagged_operand = -1;  // or none
};

Fix to_fix(const KernelAnalysis& analysis, uint32_t index, const BankSources& sources, Change change) {
  Fix fix;
  if (change.flagged_operand >= 0) {
    const Instruction& keeper = analysis[change.keeper];
    const Operand& operand = keeper.operands[change.flagged_operand];
    fix = {fmt::format("Add .reuse to {} on {}", operand.terms[0].reg.name(), position_text(keeper)),
           set_reuse(analysis.text(), operand, true)};
  }
  if (change.swap) {
    const Operand& first = analysis[index].operands[sources[0].operand];
    const Operand& second = analysis[index].operands[sources[1].operand];
    fix.title += fmt::format("{} {} and {}", fix.title.empty() ? "Swap" : ", and swap",
                             first.terms[0].reg.name(), second.terms[0].reg.name());
    for (TextEdit& edit : swap_operands(analysis.text(), first, second)) fix.edits.push_back(std::move(edit));
  }
  return fix;
}

}  // namespace

std::optional<Fix> find_bank_fix(const KernelAnalysis& analysis, uint32_t index) {
  Neighbourhood nearby(analysis, index);
  const Neighbourhood::Cost before = nearby.cost();
  std::optional<Change> best;
  int best_cycles = before.cycles;
  const auto consider = [&](Change change) {
    const Neighbourhood::Cost cost = nearby.cost();
    if (cost.cycles >= best_cycles) return;
    if (analysis.kernel().reuse_written && cost.stale_reads > before.stale_reads) return;
    best = change;
    best_cycles = cost.cycles;
  };
  const auto try_flags = [&](bool swap) {
    for (uint32_t keeper = index; keeper-- > nearby.begin();) {
      for (BankSource& source : nearby[keeper]) {
        const auto same = [&](const BankSource& own) {
          return own.first == source.first && own.slot == source.slot;
        };
        if (source.flagged || source.slot < 0 || std::ranges::none_of(nearby[index], same)) continue;
        source.flagged = true;
        consider({swap, keeper, source.operand});
        source.flagged = false;
      }
    }
  };

  try_flags(false);
  BankSources& sources = nearby[index];
  if (can_swap_sources(analysis.kernel().arch, analysis[index], sources)) {
    std::swap(sources[0].first, sources[1].first);
    std::swap(sources[0].flagged, sources[1].flagged);
    consider({.swap = true});
    try_flags(true);
  }
  if (!best) return {};
  return to_fix(analysis, index, sources, *best);
}

}  // namespace warpsmith
