#include "core/analysis/banks.hpp"

#include <algorithm>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/program/fetch_ahead.hpp"

namespace warpsmith {
namespace {

constexpr int max_marked_operand = 7;  // BankUse has a bit for each

uint8_t operand_bit(int operand) { return operand <= max_marked_operand ? 1U << operand : 0; }

bool is_transfer(FlowKind flow) { return flow != FlowKind::next && flow != FlowKind::push; }

// `by` is a power of two.
int divide_up(int value, unsigned by) { return (value + static_cast<int>(by) - 1) >> std::countr_zero(by); }

// `has_flags` is false if no operand has a `.reuse`, which spares a look at them.
[[gnu::always_inline]] inline void add_sources(const Kernel& kernel, const Instruction& instruction,
                                               std::span<const Access> accesses, bool has_flags,
                                               BankSources& sources) {
  size_t count = 0;
  for (const Access& access : accesses) {
    const bool flagged = has_flags && access.reuse_slot >= 0 && instruction.operands[access.operand].reuse;
    // Each is written and most are dropped again, since a branch on each would often be mispredicted.
    sources[count] = {location_of(kernel, access), access.count, access.operand, access.reuse_slot, flagged};
    count += static_cast<int>(!access.write) & static_cast<int>(access.first.file == RegisterFile::general) &
             static_cast<int>(access.operand >= 0);
    if (count == most_bank_sources) break;
  }
  sources.resize(count);
}

bool reads_as_it_issues(const Traits& kind) {
  return !kind.variable_latency && kind.async != AsyncRole::warpgroup_mma;
}

[[gnu::always_inline]] inline BankCost cost_on(const Chip& rule, const BankSources& sources,
                                               int issue_interval) {
  BankCost cost;
  const unsigned last_bank = rule.bank_count - 1;
  // A register that two operands name is read once.
  std::array<uint64_t, first_uniform_location / 64> read{};
  uint32_t by_bank = 0;  // a byte for each
  int total = 0;
  for (const BankSource& source : sources) {
    if (is_variable(source.first) || source.cached()) continue;
    Location location = source.first;
    do {
      uint64_t& word = read[location / 64];
      const auto is_new = static_cast<int>(~word >> location % 64 & 1);
      word |= uint64_t{1} << location % 64;
      by_bank += is_new << 8 * (location & last_bank);
      total += is_new;
    } while (++location < source.first + source.count);
  }
  cost.reads = std::bit_cast<decltype(cost.reads)>(by_bank);
  if (total < 2) return cost;
  // Of equals, the first.
  const auto rank = [&](int bank) { return cost.reads[bank] << 2 | (3 - bank); };
  const int busiest = std::max(std::max(rank(0), rank(1)), std::max(rank(2), rank(3)));
  cost.bank = static_cast<uint8_t>(3 - busiest % 4);
  cost.cycles = static_cast<uint8_t>(divide_up(busiest / 4, rule.bank_ports));
  const int spread = divide_up(total, rule.bank_count * rule.bank_ports);
  const int free_cycles =
      !rule.dual_issue ? issue_interval >> std::countr_zero<unsigned>(rule.bank_ports) : 1;
  cost.least = static_cast<uint8_t>(std::min<int>(cost.cycles, std::max(spread, free_cycles)));
  return cost;
}

}  // namespace

bool takes_two_passes(const Traits& kind) { return kind.pipe == Pipe::fma && kind.issue_interval > 2; }

BankSources bank_sources(const Kernel& kernel, const Instruction& instruction,
                         std::span<const Access> accesses) {
  BankSources sources;
  add_sources(kernel, instruction, accesses, true, sources);
  if (!sources.empty() && !reads_as_it_issues(traits(kernel.arch, instruction))) sources.clear();
  return sources;
}

bool can_swap_sources(Arch arch, const Instruction& instruction, const BankSources& sources) {
  if (!has_trait(arch, instruction, Trait::commutative) || has_trait(arch, instruction, Trait::scales_factor))
    return false;
  if (sources.size() < 2 || sources[0].slot != 0 || sources[1].slot < 0 ||
      sources[1].operand != sources[0].operand + 1 || sources[0].count != sources[1].count) {
    return false;
  }
  return std::all_of(sources.begin(), sources.begin() + 2, [&](const BankSource& source) {
    const Operand& operand = instruction.operands[source.operand];
    return operand.suffix.empty() && !operand.negated && !operand.absolute && !operand.inverted;
  });
}

int reuse_cache_of(Arch arch, const Instruction& instruction) {
  if (!chip(arch).second_reuse_cache) return 0;
  const Pipe pipe = traits(arch, instruction).pipe;
  return pipe == Pipe::fp64 || pipe == Pipe::tensor ? 1 : 0;
}

// Before sm_70 a slot holds the two registers flagged last. From then on it holds one for each bank, and any
// read through that slot and bank displaces it.
void ReuseCache::read(Slot& slot, uint32_t index, BankSource& source, bool keep) {
  for (Entry& entry : slot) {
    if (entry.kept_by < 0 || entry.location != source.first || entry.count != source.count) continue;
    (entry.stale ? source.stale_by : source.cached_by) = entry.kept_by;
    entry = {};
  }
  const Entry kept = keep ? Entry{source.first, static_cast<int32_t>(index), source.count} : Entry{};
  if (!chip(arch_).reuse_by_bank) {
    if (!keep) return;
    if (source.count > 1 || slot[0].count > 1 || slot[1].count > 1) slot = {};
    slot[slot[0].kept_by <= slot[1].kept_by ? 0 : 1] = kept;
  } else if (source.count > 1 || is_variable(source.first)) {
    slot = {kept, kept};
  } else {
    Entry& other = slot[1 - source.first % 2];
    if (other.count > 1 || is_variable(other.location)) other = {};
    slot[source.first % 2] = kept;
  }
}

void ReuseCache::clear() {
  for (; filled_ != 0; filled_ &= filled_ - 1) entries_[std::countr_zero(filled_)] = {};
}

void ReuseCache::issue(const Kernel& kernel, uint32_t index, std::span<const Access> accesses,
                       BankSources& sources) {
  const Instruction& instruction = kernel.instructions[index];
  const bool can_keep = can_keep_sources(arch_, instruction);
  const int first_slot = sources.empty() ? 0 : 4 * reuse_cache_of(arch_, instruction);
  for (BankSource& source : sources) {
    source.cached_by = source.stale_by = -1;
    if (source.slot < 0) continue;
    const unsigned flag = 1U << (first_slot + source.slot);
    const bool keep = source.flagged && can_keep;
    if (!keep && (filled_ & flag) == 0) continue;
    Slot& slot = entries_[first_slot + source.slot];
    read(slot, index, source, keep);
    filled_ = slot[0].kept_by >= 0 || slot[1].kept_by >= 0 ? filled_ | flag : filled_ & ~flag;
  }
  if (filled_ == 0) return;
  // Measured on Hopper: yielding empties the cache, and so does a branch, taken or not.
  if (!can_keep || is_transfer(traits(arch_, instruction).flow)) {
    clear();
    return;
  }
  for (const Access& access : accesses) {
    if (!access.write || access.first.file != RegisterFile::general) continue;
    const Location first = location_of(kernel, access);
    for (unsigned rest = filled_; rest != 0; rest &= rest - 1) {
      for (Entry& entry : entries_[std::countr_zero(rest)]) {
        entry.stale |= entry.location < first + access.count && first < entry.location + entry.count;
      }
    }
  }
}

BankCost bank_cost(Arch arch, const BankSources& sources, int issue_interval) {
  return cost_on(chip(arch), sources, issue_interval);
}

std::vector<BankUse> analyse_banks(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  const AccessTable& accesses = analysis.accesses();
  KernelMemo* const memo = analysis.memo();
  std::vector<BankUse> uses(kernel.instructions.size());
  const auto mark_used = [&](int32_t keeper, int slot, bool stale) {
    for (const Access& access : accesses[keeper]) {
      if (access.write || access.reuse_slot != slot) continue;
      uses[keeper].unused_flags &= ~operand_bit(access.operand);
      if (stale) uses[keeper].stale_flags |= operand_bit(access.operand);
    }
  };
  const Chip& rule = chip(kernel.arch);
  std::vector<uint8_t> joins(uses.size());
  for (const Block& block : analysis.flow().blocks)
    joins[block.begin] = block.predecessors.size() != 1 ? 1 : 0;
  const PerInstruction transfers(memo, [&](uint32_t index) {
    return is_transfer(traits(kernel.arch, kernel.instructions[index]).flow);
  });
  bool may_hold = false;
  const std::span<const StoredControl> controls = analysis.controls();
  const auto describe = [&, yield_empties = rule.yield_voids_reuse](uint32_t index) {
    const StoredControl control = controls[index];
    const bool empties = (yield_empties && control.yield) || transfers[index];
    may_hold = (may_hold || control.reuse_flags != 0) && !empties;
    return StretchDetail{uint64_t{control.reuse_flags} << 2 | (control.yield ? 2 : 0) | joins[index],
                         !may_hold};
  };
  fill_by_stretches(memo, uses, describe, [&](InstructionSpan span) {
    ReuseCache cache(kernel.arch);
    BankSources sources;
    int32_t last_join = 0;
    for (uint32_t index = span.begin; index < span.end; ++index) {
      // What the instruction above leaves in the cache can still go stale here, but other paths bring no hit.
      if (joins[index] != 0) last_join = static_cast<int32_t>(index);
      const Instruction& instruction = kernel.instructions[index];
      fetch_ahead(kernel.instructions, index, 2);
      const Traits& kind = traits(kernel.arch, instruction);
      sources.clear();
      const bool has_flags = controls[index].reuse_flags != 0;
      if (reads_as_it_issues(kind)) add_sources(kernel, instruction, accesses[index], has_flags, sources);
      BankUse& use = uses[index];
      if (!cache.empty() || has_flags) {
        cache.issue(kernel, index, accesses[index], sources);
        for (BankSource& source : sources) {
          const int32_t keeper = std::max(source.cached_by, source.stale_by);
          if (keeper >= 0) mark_used(keeper, source.slot, source.stale_by >= 0);
          if (source.cached_by < last_join) source.cached_by = -1;
          if (source.flagged) use.unused_flags |= operand_bit(source.operand);
          if (source.cached()) use.cached_operands |= operand_bit(source.operand);
        }
      }
      if (!sources.empty())
        use.cost = cost_on(rule, sources, takes_two_passes(kind) ? 2 : kind.issue_interval);
    }
  });
  return uses;
}

}  // namespace warpsmith
