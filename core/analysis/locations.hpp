// One dense numbering of everything that holds a value, and each instruction's accesses, computed once.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/codec/accesses.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;

// A register of any file, or a named register that has no number yet. R0 to R254 are 0 to 254. An access of
// `count` registers covers that many consecutive locations.
using Location = uint32_t;

constexpr Location first_uniform_location = 256;
constexpr Location first_predicate_location = 512;  // then 8 each: predicates, uniform predicates, the carry
constexpr Location first_variable_location = 576;   // plus the index in Kernel::variables

// By RegisterFile.
inline constexpr std::array<Location, 5> first_locations{0, first_uniform_location, first_predicate_location,
                                                         first_predicate_location + 8,
                                                         first_predicate_location + 16};

constexpr Location location_of(Register reg) {
  return first_locations[static_cast<size_t>(reg.file)] + reg.number;
}
constexpr bool is_variable(Location location) { return location >= first_variable_location; }
// Whether it takes up a general register. Names of the other files get their numbers first of all, so only
// the allocator meets them as variables, and it asks file_of().
constexpr bool is_general(Location location) {
  return location < first_uniform_location || is_variable(location);
}
// The first location of an access. A term whose variable has no number is that variable, whatever register
// stands in for it.
inline Location location_of(const Kernel& kernel, const Access& access) {
  // The size test keeps a vector that runs past the last name inside every LocationSet.
  const bool unnumbered = access.variable >= 0 &&
                          static_cast<size_t>(access.variable) + access.count <= kernel.variables.size() &&
                          !kernel.variables[access.variable].number;
  return unnumbered ? first_variable_location + access.variable : location_of(access.first);
}
// Not for a variable.
constexpr Register register_at(Location location) {
  if (location < first_predicate_location) {
    return {static_cast<RegisterFile>(location / first_uniform_location), static_cast<uint8_t>(location)};
  }
  const Location rest = location - first_predicate_location;
  return {static_cast<RegisterFile>(2 + rest / 8), static_cast<uint8_t>(rest % 8)};
}
inline RegisterFile file_of(const Kernel& kernel, Location location) {
  return is_variable(location) ? kernel.variables[location - first_variable_location].file
                               : register_at(location).file;
}
// Of the predicate that guards the instruction, which must not be PT.
inline Location guard_location(const Kernel& kernel, const Instruction& instruction) {
  return location_of(kernel, {.first = instruction.guard.reg, .variable = instruction.guard_variable});
}
// "R4", or a variable's name.
std::string location_name(const Kernel& kernel, Location location);

// A kernel may have a name for each line, so all but the first names take room only while they are in the
// set.
class LocationSet {
 public:
  bool contains(Location location) const {
    return ((location >= dense_locations ? sparse_bits(location / 64) : dense_[location / 64]) &
            mask(location)) != 0;
  }
  // Returns whether it is new.
  bool insert(Location location) {
    uint64_t& bits = location >= dense_locations ? sparse_word(location / 64) : dense_[location / 64];
    return (std::exchange(bits, bits | mask(location)) & mask(location)) == 0;
  }
  void erase(Location location) {
    if (location >= dense_locations) return erase_sparse(location);
    dense_[location / 64] &= ~mask(location);
  }
  // These two take `count` consecutive locations, which may be none.
  bool contains_run(Location first, uint32_t count) const {
    if (fits_word(first, count)) return (run_mask(first, count) & ~dense_[first / 64]) == 0;
    while (count > 0 && contains(first + count - 1)) --count;
    return count == 0;
  }
  void insert_run(Location first, uint32_t count) {
    if (fits_word(first, count)) {
      dense_[first / 64] |= run_mask(first, count);
      return;
    }
    while (count > 0) insert(first + --count);
  }
  // Returns whether the set grew.
  bool insert_all(const LocationSet& other);
  // What is in either of those.
  void keep_only(const LocationSet& one, const LocationSet& other);
  void keep_only(const LocationSet& other) { keep_only(other, other); }
  int count_general() const;

  template <class Visit>
  void for_each(Visit visit) const {
    const auto visit_word = [&](SparseWord word) {
      for (uint64_t rest = word.bits; rest != 0; rest &= rest - 1)
        visit(static_cast<Location>(word.number * 64 + std::countr_zero(rest)));
    };
    for (uint32_t number = 0; number < dense_.size(); ++number) visit_word({number, dense_[number]});
    for (const SparseWord word : sparse_) visit_word(word);
  }

 private:
  static constexpr Location dense_locations = first_variable_location + 320;
  struct SparseWord {
    uint32_t number = 0;
    uint64_t bits = 0;  // not 0
  };

  static uint64_t mask(Location location) { return uint64_t{1} << (location % 64); }
  static bool fits_word(Location first, uint32_t count) {
    return first < dense_locations && count < 64 && first % 64 + count <= 64;
  }
  static uint64_t run_mask(Location first, uint32_t count) {
    return ((uint64_t{1} << count) - 1) << first % 64;
  }
  size_t place_of(uint32_t number) const;
  uint64_t sparse_bits(uint32_t number) const;
  // Adds it if need be. Names are mostly added in order.
  uint64_t& sparse_word(uint32_t number) {
    return !sparse_.empty() && sparse_.back().number == number ? sparse_.back().bits : find_or_add(number);
  }
  uint64_t& find_or_add(uint32_t number);
  void erase_sparse(Location location);

  std::array<uint64_t, dense_locations / 64> dense_{};
  std::vector<SparseWord> sparse_;  // in order
};

// accesses() of every instruction of a kernel. A named register counts only if its term holds some register
// other than RZ, so give those without a number a stand-in before encoding.
class AccessTable {
 public:
  explicit AccessTable(const Kernel& kernel, KernelMemo* memo = nullptr);
  std::span<const Access> operator[](size_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }
  // Those of the instructions from `begin` up to `end`.
  std::span<const Access> between(size_t begin, size_t end) const {
    return {items_.data() + starts_[begin], items_.data() + starts_[end]};
  }
  std::span<const Access> all() const { return items_; }
  // The index of the instruction that has one of those.
  uint32_t owner_of(const Access& access) const {
    return std::ranges::upper_bound(starts_, &access - items_.data()) - starts_.begin() - 1;
  }
  AccessTable without(const std::function<bool(const Access&)>& is_left_out) const;

 private:
  AccessTable() = default;

  std::vector<Access> items_;
  std::vector<uint32_t> starts_;
};

// With a memo, the scheduler and the checks get the same.
std::shared_ptr<const AccessTable> shared_accesses(const Kernel& kernel, KernelMemo* memo);

}  // namespace warpsmith
