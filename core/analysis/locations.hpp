// One dense numbering of everything that holds a value, and each instruction's accesses, computed once.
#pragma once

#include <bit>
#include <span>
#include <string>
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

constexpr Location location_of(Register reg) {
  const auto file = static_cast<Location>(reg.file);
  return reg.number + (file < 2 ? file * first_uniform_location : first_predicate_location + (file - 2) * 8);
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
Register register_at(Location location);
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

class LocationSet {
 public:
  LocationSet() = default;
  // Empty, with room for every location of the kernel.
  explicit LocationSet(const Kernel& kernel)
      : words_((first_variable_location + kernel.variables.size() + 63) / 64) {}

  bool contains(Location location) const { return (words_[location / 64] & mask(location)) != 0; }
  void insert(Location location) { words_[location / 64] |= mask(location); }
  void erase(Location location) { words_[location / 64] &= ~mask(location); }
  // Returns whether the set grew.
  bool insert_all(const LocationSet& other);
  void keep_only(const LocationSet& other);
  int count_general() const;

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t word = 0; word < words_.size(); ++word) {
      for (uint64_t rest = words_[word]; rest != 0; rest &= rest - 1) {
        visit(static_cast<Location>(word * 64 + std::countr_zero(rest)));
      }
    }
  }

 private:
  static uint64_t mask(Location location) { return uint64_t{1} << (location % 64); }
  std::vector<uint64_t> words_;
};

// accesses() of every instruction of a kernel. A named register counts only if its term holds some register
// other than RZ, so give those without a number a stand-in before encoding.
class AccessTable {
 public:
  explicit AccessTable(const Kernel& kernel, KernelMemo* memo = nullptr);
  std::span<const Access> operator[](size_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }
  std::span<const Access> all() const { return items_; }

 private:
  std::vector<Access> items_;
  std::vector<uint32_t> starts_;
};

}  // namespace warpsmith
