// What is known of the predicates in some threads.
#pragma once

#include "core/analysis/locations.hpp"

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
  // From 0 to 31: twice the predicate, plus 1 if it is false.
  int literal() const { return code_ & 31; }
  // What holds for the whole warp if this holds for one of its threads.
  Condition for_warp() const { return predicate() >= 8 ? *this : Condition(); }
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
  explicit Conditions(Condition one) : bits_(one.exists() ? 1U << one.literal() : 0) {}

  bool empty() const { return bits_ == 0; }
  // One for each literal.
  uint32_t bits() const { return bits_; }
  bool excludes(Conditions other) const {
    constexpr uint32_t plain = 0x55555555;
    return (((bits_ & plain) << 1 | (bits_ >> 1 & plain)) & other.bits_) != 0;
  }
  // `predicates` are as in Step::predicates_written.
  void forget(uint16_t predicates) { keep_only(all_but(predicates)); }
  // Both values of every other predicate: a mask for keep_only().
  static Conditions all_but(uint16_t predicates) {
    Conditions all;
    all.bits_ = UINT32_MAX;
    for (unsigned rest = predicates; rest != 0; rest &= rest - 1)
      all.bits_ &= ~(3U << 2 * std::countr_zero(rest));
    return all;
  }
  bool includes(Conditions other) const { return (other.bits_ & ~bits_) == 0; }
  Conditions for_warp() const {
    Conditions uniform = *this;
    uniform.bits_ &= 0xffff0000;
    return uniform;
  }
  void add(Conditions other) { bits_ |= other.bits_; }
  void keep_only(Conditions other) { bits_ &= other.bits_; }
  friend bool operator==(Conditions, Conditions) = default;

 private:
  uint32_t bits_ = 0;
};

}  // namespace warpsmith
