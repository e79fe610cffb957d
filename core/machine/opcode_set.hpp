// Sets of instructions, as the machine's tables name them.
#pragma once

#include <bitset>
#include <string_view>
#include <vector>

#include "core/isa/per_chip.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

class OpcodeSet {
 public:
  // Adds patterns with blanks between them. `BAR.SYNC` matches a BAR that has that modifier among its own,
  // and `*.STRONG` any instruction that has it. `$NAME` adds the chip's set of that name in
  // data/opcode_sets.txt.
  void add(Arch arch, std::string_view patterns);
  bool contains(const Instruction& instruction) const {
    const uint32_t id = instruction.mnemonic.id();
    return filter_[id % filter_.size()] && ((id < whole_.size() && whole_[id]) || matches(instruction));
  }
  std::vector<Symbol> mnemonics() const;

 private:
  bool matches(const Instruction& instruction) const;

  struct Pattern {
    Symbol mnemonic;  // empty for any
    std::vector<Symbol> modifiers;
  };
  std::vector<Pattern> patterns_;
  std::bitset<1024> filter_;  // has the id of each mnemonic that may match, modulo its size
  std::bitset<1024> whole_;   // of those, the ones that match whatever their modifiers are
};

// What code asks about an instruction, beyond its Traits. data/opcode_sets.txt says what each means.
enum class Trait : uint8_t {
  commutative,
  scales_factor,
  partial_write,
  is_volatile,
  barrier,
  round_trip,
  mbarrier_commit,
  sets_register_limit,
  reads_other_lanes,
  keeps_part_of_result,
  starts_collective,
  ends_collective,
  trap,
  comparison,
  integer_comparison,
  predicate_logic,
  predicate_table,
  unpacks_predicates,
  lane_addresses,
  bypasses_l1,
  polls,
  gathers_lanes,
};

struct TraitSets {
  explicit TraitSets(Arch arch);
  std::array<OpcodeSet, static_cast<size_t>(Trait::gathers_lanes) + 1> sets;
};

inline bool has_trait(Arch arch, const Instruction& instruction, Trait trait) {
  return per_chip<TraitSets>(arch).sets[static_cast<size_t>(trait)].contains(instruction);
}

}  // namespace warpsmith
