// An instruction as what it computes, in one shape for every architecture. data/semantics.txt is the table.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/analysis/locations.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {

// a, b and c are the sources, and p, q and r the predicates that it reads.
enum class Op : uint8_t {
  opaque,  // its results are unknown
  move,
  to_uniform,
  half_constants,  // becomes a move, where it only joins two numbers
  load_constant,   // at the offset a + b of bank `amount`; becomes a move where there is no register
  add,             // a + b + c + p + q
  multiply_add,    // a * b + c + p
  half_multiply_add,
  merged_add,
  scaled_add,  // (a << amount) + b + p; with `high`, the upper word of (c, a) << amount
  dot,
  absolute,
  extreme,      // the least of its sources if p, else the greatest
  add_extreme,  // the same of a + b and c
  logic,        // by `table`
  shift,        // (c, a) by b
  permute,
  extend,
  bit_mask,
  extract,
  insert,
  population,
  leading_one,
  reverse,
  select,   // p ? a : b
  compare,  // a with b, combined with p by `table`; q is the outcome for the lower words
  compare_select,
  predicate_logic,
  pack_predicates,
  unpack_predicates,
  vote,
  shuffle,
  reduce,
  elect,
  resize,
  to_float,
  to_integer,
  round,
  float_add,
  float_multiply,
  float_multiply_add,
  float_extreme,
  float_compare,
  reciprocal,
};

// Modifiers that change what is computed.
enum OperationMode : uint32_t {
  mode_extended = 1U << 0,  // takes the carry, or the outcome, of the lower words
  mode_high = 1U << 1,
  mode_wide = 1U << 2,  // the result has 64 bits
  mode_sign_extends = 1U << 3,
  mode_left = 1U << 4,
  mode_right = 1U << 5,
  mode_wraps = 1U << 6,
  mode_flushes = 1U << 7,
  mode_saturates = 1U << 8,
  mode_merges = 1U << 9,
  mode_reversed = 1U << 10,
  mode_nan_to_zero = 1U << 11,
  mode_pairs = 1U << 12,
  mode_sets_codes = 1U << 13,  // the condition codes of the chips before sm_70
};

struct IntegerType {
  uint8_t bits = 32;
  bool is_signed = true;
};

// The outcomes of a comparison, as bits.
enum Relation : uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

struct Input {
  enum class Kind : uint8_t { number, reg, constant, special };

  Kind kind = Kind::number;
  bool pair = false;
  bool negated = false;
  bool inverted = false;
  bool absolute = false;
  uint8_t first_bit = 0;  // of a part such as `.H1` or `.B2`
  uint8_t bits = 0;       // 0 for the whole
  uint8_t bank = 0;
  int32_t variable = -1;  // of a named register
  Symbol name;            // of a special register
  uint64_t value = 0;     // the number, the Location, or the offset in the bank

  bool is_zero() const { return kind == Kind::number && value == 0 && !inverted; }
};

// Predicates are numbered from first_predicate_location. The condition codes and PT follow them.
constexpr uint8_t carry_flag = 16, zero_flag = 17, true_flag = 18, unknown_flag = 19, flag_count = 20;

struct FlagUse {
  uint8_t flag = true_flag;
  bool negated = false;

  bool is_constant() const { return flag == true_flag; }
  friend bool operator==(FlagUse, FlagUse) = default;
};

// The sum of the registers, the first of them scaled, and the offset.
struct Address {
  MemorySpace space = MemorySpace::none;
  int8_t operand = 0;
  uint8_t scale = 1;
  Input base;
  Input uniform;
  int64_t offset = 0;
};

struct MemoryOperation {
  Effect effect = Effect::load;
  uint8_t bytes = 4;     // for each lane
  uint8_t matrices = 0;  // of LDSM and STSM, where eight lanes name the rows of each
  bool bypasses_l1 = false;
  SmallList<Address, 2> addresses;  // LDGSTS has the shared one, then the global one
};

struct Operation {
  static constexpr uint16_t no_result = UINT16_MAX;

  Op op = Op::opaque;
  bool uniform = false;  // it writes for the whole warp
  uint8_t variant = 0;   // the rounding, or the mode of XMAD, PRMT, VOTE, SHFL or REDUX: see semantics.hpp
  uint8_t amount = 0;
  uint8_t outcomes = 0;              // for which a comparison is true
  std::array<uint8_t, 2> table{};    // truth tables, for the result and for the second predicate
  std::array<IntegerType, 2> types;  // in written order
  uint8_t result_count = 0;
  uint16_t result = no_result;  // a Location
  FlagUse guard;
  uint32_t modes = 0;
  SmallList<uint8_t, 7> flags;  // that it writes; true_flag where one is dropped
  SmallList<FlagUse, 3> conditions;
  // Most have none, and it would double their size. `sources` then holds what it stores.
  std::shared_ptr<const MemoryOperation> memory;
  SmallList<Input, 3> sources;

  bool has(uint32_t mode) const { return (modes & mode) != 0; }
};

// Without a look at its modifiers and operands, which may make it another.
Op usual_op(Arch arch, Symbol mnemonic);
Operation decode_operation(Arch arch, const Instruction& instruction, std::span<const Access> accesses);
// By instruction.
const std::vector<Operation>& operations_of(const KernelAnalysis& analysis);

// The same for one thread that needs only some. Each is decoded when it is first asked for, and stays in
// place.
class SomeOperations {
 public:
  explicit SomeOperations(const KernelAnalysis& analysis);
  SomeOperations(SomeOperations&&) = default;  // a copy would point into the original

  const KernelAnalysis& analysis() const { return *analysis_; }
  const Operation& operator[](uint32_t index) const {
    return places_[index] != nullptr ? *places_[index] : decode(index);
  }

 private:
  const Operation& decode(uint32_t index) const;

  const KernelAnalysis* analysis_;
  mutable std::vector<Operation> decoded_;  // has room for all
  mutable std::vector<const Operation*> places_;
};

}  // namespace warpsmith
