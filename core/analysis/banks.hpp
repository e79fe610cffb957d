// Register banks and the reuse cache: the one model behind the checks, the cost model, the allocator and the
// reuse pass. Conflicts cost time, never correctness.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/analysis/locations.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {

class KernelAnalysis;
struct Traits;

inline int bank_of(Arch arch, int number) { return number % chip(arch).bank_count; }

// A general register, or a pair or quad of them, that a fixed-latency instruction reads as it issues.
struct BankSource {
  Location first = 0;
  uint8_t count = 1;
  int8_t operand = 0;
  int8_t slot = -1;      // its reuse bit, if it has one
  bool flagged = false;  // `.reuse`
  // The instruction whose flag left this source in the reuse cache, or -1 if it is read from its bank.
  int32_t cached_by = -1;
  // The instruction whose flag kept a value of this source that has since been overwritten, or -1. The cache
  // does not notice writes, so it may deliver that old value.
  int32_t stale_by = -1;

  bool cached() const { return cached_by >= 0; }
};
constexpr size_t most_bank_sources = 4;
using BankSources = SmallList<BankSource, most_bank_sources>;

// Empty for an instruction that reads its operands later, through a queue, such as a load or a store.
BankSources bank_sources(const Kernel& kernel, const Instruction& instruction,
                         std::span<const Access> accesses);

// Whether the first two may change places.
bool can_swap_sources(Arch arch, const Instruction& instruction, const BankSources& sources);

// Which cache serves the instruction, 0 or 1: on Hopper the FP64 and tensor units have one of their own.
int reuse_cache_of(Arch arch, const Instruction& instruction);

// The cache in front of the banks. It works on locations, so named registers need no numbers yet; as their
// banks are not known, they are taken to displace one another.
//
// To choose flags, flag every source, run the cache, and keep the flags that `cached_by` points to.
class ReuseCache {
 public:
  explicit ReuseCache(Arch arch) : arch_(arch) {}

  // Runs the instruction number `index`: sets `cached_by` in its sources, keeps the flagged ones, and spoils
  // what the instruction writes. Call it for every instruction of a block, and clear() between blocks.
  void issue(const Kernel& kernel, uint32_t index, std::span<const Access> accesses, BankSources& sources);
  void clear();
  bool empty() const { return filled_ == 0; }

 private:
  struct Entry {
    Location location = 0;
    int32_t kept_by = -1;
    uint8_t count = 0;
    bool stale = false;
  };
  using Slot = std::array<Entry, 2>;
  void read(Slot& slot, uint32_t index, BankSource& source, bool keep);

  Arch arch_;
  std::array<Slot, 8> entries_{};  // four for each of the two caches
  unsigned filled_ = 0;            // a bit for each of those that holds anything
};

// What reading one instruction's sources costs.
struct BankCost {
  uint8_t cycles = 1;              // for which the instruction occupies the busiest bank
  uint8_t least = 1;               // the same, had the registers the best possible numbers
  uint8_t bank = 0;                // the busiest
  std::array<uint8_t, 4> reads{};  // by bank

  // Cycles that other register numbers would save. A conflict is an instruction where this is not 0.
  int avoidable() const { return cycles - least; }
};
// Sources that are cached, repeated or have no number yet read no bank. An instruction whose unit takes
// one only every `issue_interval` cycles has that long for its reads anyway, which raises `least`.
BankCost bank_cost(Arch arch, const BankSources& sources, int issue_interval = 1);

// IMAD.WIDE and its kin read their sources in the first of two passes, which a conflict prolongs.
bool takes_two_passes(const Traits& kind);

// Whether a `.reuse` on this instruction takes effect. From sm_70 it does not together with the yield flag.
inline bool can_keep_sources(Arch arch, const Instruction& instruction) {
  return !chip(arch).yield_voids_reuse || !instruction.control.yield;
}

// The banks and the cache over a whole kernel, with the flags that it has.
struct BankUse {
  BankCost cost;
  uint8_t cached_operands = 0;  // bit n: operand n comes from the cache
  uint8_t stale_flags = 0;      // bit n: what the `.reuse` of operand n keeps is read after it is overwritten
  uint8_t unused_flags = 0;     // bit n: nothing reads what the `.reuse` of operand n keeps
};
std::vector<BankUse> analyse_banks(const KernelAnalysis& analysis);

}  // namespace warpsmith
