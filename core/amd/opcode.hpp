// What the tables say about a mnemonic.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/amd/chip.hpp"

namespace warpsmith::amd {

// From data/traits.txt, but for the last line, which follow from an instruction's operands.
//   result       it writes its first operand, and with `accumulates` reads it too
//   carry_out    it also writes its second
//   low_half     a load that fills only that half of a register
//   uncounted    no counter tells when it is done
//   part_write   it writes less than a whole VGPR
//   packed       its first source gives the high half of a packed operation
//   valu_wait    it waits until every VALU instruction has written its VGPRs
//   opaque       nothing is known of it: a raw word, a macro that was not expanded, a gap in an excerpt
// clang-format off
#define WARPSMITH_AMD_TRAITS(X) \
  X(salu) X(valu) X(smem) X(ds) X(vmem) X(buffer) X(flat) X(image) X(sampler) X(bvh) X(exports) X(message) \
  X(uncounted) X(invalidate) X(result) X(store) X(atomic) X(lds_dma) X(low_half) X(high_half) X(accumulates) \
  X(carry_out) X(carry_in) X(swaps) X(compare) X(cmpx) X(writes_exec) X(select) X(reads_vcc) X(jump) X(branch) X(call) \
  X(indirect) X(end) X(wait) X(nop) X(div_fmas) X(read_lane) X(write_lane) X(permlane) X(setreg) X(getreg) \
  X(needs_m0) X(trans) X(dot) X(fma64) X(acc_read) X(acc_write) X(wmma) X(mfma) X(xdl) X(sgemm) X(dgemm) \
  X(dpp) X(packed) X(gds) X(wide_store) X(part_write) X(dealloc) X(valu_wait) X(opaque)
// clang-format on

#define WARPSMITH_ENUMERATOR(name) name,
enum class Trait : uint8_t { WARPSMITH_AMD_TRAITS(WARPSMITH_ENUMERATOR) };
#undef WARPSMITH_ENUMERATOR
static_assert(static_cast<int>(Trait::opaque) < 64);

struct Traits {
  uint64_t bits = 0;

  static constexpr uint64_t bit(Trait trait) { return uint64_t{1} << static_cast<int>(trait); }
  template <class... More>
  bool has(Trait trait, More... or_else) const {
    return (bits & (bit(trait) | ... | bit(or_else))) != 0;
  }
  void add(Trait trait) { bits |= bit(trait); }
  void remove(Trait trait) { bits &= ~bit(trait); }
};

// Alternatives such as "valu-mfma flat+result".
class Kinds {
 public:
  explicit Kinds(std::string_view text);
  bool hold(Traits traits) const;

 private:
  std::vector<std::pair<uint64_t, uint64_t>> wanted_and_excluded_;
};

enum class Queue : uint8_t { any, memory, lds, gds };

struct Event {
  Counter counter = Counter::load;
  Queue queue = Queue::any;
};

struct Opcode {
  std::string_view name;  // empty if no chip has it
  std::string_view sets;  // the instruction sets that do
  Traits traits;
  int passes = 0;  // of a matrix instruction

  bool is_on(const Chip& chip) const { return sets.find(chip.instruction_set) != std::string_view::npos; }
};

// `mnemonic` is in any case, and may name an encoding, as v_mov_b32_e32 does.
Opcode find_opcode(const Chip& chip, std::string_view mnemonic);
std::vector<std::string_view> mnemonics(const Chip& chip);
// Empty if the table has none.
std::string_view description(std::string_view name);

// The rows of data/counters.txt for one chip.
class CounterRules {
 public:
  explicit CounterRules(const Chip& chip);
  const std::vector<Event>& events(Traits traits) const;

 private:
  std::vector<std::pair<Kinds, std::vector<Event>>> rows_;
};

}  // namespace warpsmith::amd
