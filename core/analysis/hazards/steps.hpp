// What the parts of the hazard analysis need of each instruction, worked out once.
#pragma once

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

// A predicate and a value for it, or none.
class Condition {
 public:
  Condition() = default;
  explicit Condition(Guard guard) {
    if (guard.reg.is_constant()) return;
    code_ = static_cast<uint8_t>(present | (location_of(guard.reg) - first_predicate_location) << 1 |
                                 (guard.negated ? 1 : 0));
  }

  bool exists() const { return code_ != 0; }
  bool excludes(Condition other) const { return (code_ ^ other.code_) == 1; }
  Condition opposite() const { return exists() ? Condition(code_ ^ 1) : *this; }
  // As in Step::predicates_written.
  uint16_t predicate_bit() const { return exists() ? 1U << predicate() : 0; }
  int predicate() const { return (code_ >> 1) & 15; }
  uint8_t code() const { return code_; }
  friend bool operator==(Condition, Condition) = default;

 private:
  static constexpr uint8_t present = 32;
  explicit Condition(int code) : code_(static_cast<uint8_t>(code)) {}
  uint8_t code_ = 0;
};

// Several that all hold.
class Conditions {
 public:
  Conditions() = default;
  explicit Conditions(Condition one) : bits_(one.exists() ? 1U << (one.code() & 31) : 0) {}

  bool empty() const { return bits_ == 0; }
  bool excludes(Conditions other) const {
    constexpr uint32_t plain = 0x55555555;
    return (((bits_ & plain) << 1 | (bits_ >> 1 & plain)) & other.bits_) != 0;
  }
  // `predicates` are as in Step::predicates_written.
  void forget(uint16_t predicates) {
    for (unsigned rest = predicates; rest != 0; rest &= rest - 1)
      bits_ &= ~(3U << 2 * std::countr_zero(rest));
  }
  void add(Conditions other) { bits_ |= other.bits_; }
  void keep_only(Conditions other) { bits_ &= other.bits_; }
  friend bool operator==(Conditions, Conditions) = default;

 private:
  uint32_t bits_ = 0;
};

struct Step {
  const Traits* traits = nullptr;
  Control control;
  uint8_t stall = 0;  // the effective one
  Condition guard;
  Conditions implied;               // the guard, and what it implies by the code before it in its block
  bool never = false;               // under @!PT it touches no register, but sets and waits for scoreboards
  uint16_t predicates_written = 0;  // P0 to P6 in bits 0-6, UP0 to UP6 in bits 8-14
  ScoreboardWaits waits;

  uint8_t sets() const { return scoreboards_set(control); }
  // Also the scoreboard that it counts down.
  uint8_t awaited() const { return waits.mask | (1U << waits.counted & all_scoreboards); }
};

class Steps {
 public:
  Steps(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow);

  const Step& operator[](size_t index) const { return steps_[index]; }
  size_t size() const { return steps_.size(); }
  bool has(AsyncRole role) const { return ((roles_ >> static_cast<int>(role)) & 1) != 0; }
  std::span<const Access> accesses(size_t index) const {
    return steps_[index].never ? std::span<const Access>() : accesses_[index];
  }
  // What holds for every thread that leaves the block by this edge.
  Condition condition(const Block& block, Edge edge) const;

  const Kernel& kernel;
  const FlowGraph& flow;

 private:
  void find_implications(const Block& block);

  const AccessTable& accesses_;
  std::vector<Step> steps_;
  uint32_t roles_ = 0;
};

}  // namespace warpsmith
