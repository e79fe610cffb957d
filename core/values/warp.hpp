// The evaluator: the registers of one warp, and operations on all its lanes.
//
// A lane that is not known still holds a stand-in: a plausible value, the same in lanes that are sure to
// agree. Stand-ins guide estimates. Nothing that is reported as a fact may rest on one.
#pragma once

#include "core/values/environment.hpp"
#include "core/values/semantics.hpp"

namespace warpsmith {

struct Lanes {
  LaneMask known = 0;
  bool uniform = true;  // all words are the same
  alignas(16) LaneWords words{};

  static Lanes of(uint32_t word, bool known = true) { return Lanes().fill(word, known ? all_lanes : 0); }
  Lanes& fill(uint32_t word, LaneMask known_lanes) {
    words.fill(word);
    known = known_lanes;
    uniform = true;
    return *this;
  }
};

struct Flag {
  LaneMask set = 0;
  LaneMask known = 0;

  Flag with(Flag other, LaneMask lanes) const {
    return {(set & ~lanes) | (other.set & lanes), (known & ~lanes) | (other.known & lanes)};
  }
};

// A well-mixed stand-in for loaded data. It is small, like an index, and no float that is in use.
constexpr uint32_t stand_in(uint64_t seed) { return static_cast<uint32_t>(hash_word(seed + 1, 20)); }

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

class Warp {
 public:
  // The words at the top of the stack are kept like registers, so that spilled values stay known.
  static constexpr Location first_stack_slot = first_predicate_location, stack_slots = 1024;

  // Arithmetic on unknown floats is seldom worth doing, but integer division goes through it.
  enum class UnknownFloats : uint8_t { skipped, computed };

  explicit Warp(const Environment& environment, UnknownFloats floats = UnknownFloats::skipped);
  // Returns the lanes that hold threads.
  LaneMask start(const Dimensions& block_index, uint32_t warp_index);
  // The same, but the registers keep what they hold.
  LaneMask restart(const Dimensions& block_index, uint32_t warp_index);

  const Lanes& operator[](Location slot) const { return slots_[slot]; }
  Lanes& operator[](Location slot) { return slots_[slot]; }
  void write(Location slot, const Lanes& value, LaneMask lanes);
  Flag flag(FlagUse condition) const {
    const Flag own = flags_[condition.flag];
    return {condition.negated ? ~own.set : own.set, own.known};
  }
  void write_flag(uint8_t number, Flag value, LaneMask lanes);
  // The lower or upper word of a source. The result may lie in `scratch`.
  const Lanes& read(const Input& source, int word, Lanes& scratch) const;
  // Runs an operation that touches no memory, in those lanes of the path that its guard lets through. Returns
  // whether each lane had to be computed by itself.
  bool execute(const Operation& operation, LaneMask path);

  // The slot of the word at that local address, if it has one.
  std::optional<Location> stack_slot(uint32_t address);
  Location stack_end() const { return stack_end_; }
  void forget_stack();

 private:
  struct Result;
  // Where the lower and the upper word of each source lie.
  using Sources = std::array<const Lanes*, 6>;

  bool is_skipped(const Operation& operation, LaneMask active) const;
  Sources read_sources(const Operation& operation);
  void compute(const Operation& operation, const Sources& values, Result& out) const;
  LaneMask lanes_decided(const Operation& operation) const;
  void store(const Operation& operation, const Result& result, LaneMask lanes);
  void forget_results(const Operation& operation, LaneMask lanes);
  void execute_rare(const Operation& operation, LaneMask active, LaneMask certain);
  void compute_across(const Operation& operation, LaneMask active, Result& out);
  void load_constants(const Operation& operation, LaneMask lanes, LaneMask known);
  void move_predicates(const Operation& operation, LaneMask lanes, LaneMask known);
  void mark_other_values(const Operation& operation, LaneMask active, LaneMask known);
  void make_unknown(const Operation& operation, LaneMask lanes);
  Lanes special(Symbol name) const;

  const Environment& environment_;
  UnknownFloats floats_;
  std::vector<Lanes> slots_;
  std::array<Lanes, 6> scratch_;
  Location stack_end_ = first_stack_slot;  // of the slots in use
  std::array<Flag, flag_count> flags_{};
  Dimensions block_index_{};
  uint32_t first_thread_ = 0;
};

}  // namespace warpsmith
