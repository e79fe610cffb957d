// The terms of an operand: registers, numbers and names.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <utility>

#include "core/base/symbol.hpp"
#include "core/isa/register.hpp"

namespace warpsmith {

enum class TermKind : uint8_t {
  reg,
  integer,  // written in hex; in a floating-point field it gives the raw bits
  decimal,  // an integer written in decimal or computed; in a floating-point field it gives its value
  real,     // has a point or an exponent, or is INF, QNAN or SNAN; the sign belongs to the value
  name,     // a word of the instruction set, or one that the front end has yet to resolve
  label,    // a code address: `value` is a byte offset in the kernel, set from `name` by lay_out()
};

struct Term {
  TermKind kind = TermKind::reg;
  uint8_t bracket = 0;  // 0 outside brackets, else which pair it stands in
  Register reg;
  Symbol name;            // of a name or label; for a register, the name that the author gave it, if any
  Symbol suffix;          // of a register inside brackets, without the leading dot
  int32_t variable = -1;  // of a named register: its index in Kernel::variables
  int64_t value = 0;

  double real() const { return std::bit_cast<double>(value); }
  bool is_number() const { return kind == TermKind::integer || kind == TermKind::decimal; }

  static Term of(Register reg) { return {.kind = TermKind::reg, .reg = reg}; }
  static Term of_integer(int64_t value) { return {.kind = TermKind::integer, .value = value}; }
  static Term of_real(double value) {
    return {.kind = TermKind::real, .value = std::bit_cast<int64_t>(value)};
  }
  static Term of_name(Symbol name) { return {.kind = TermKind::name, .name = name}; }
  static Term of_label(Symbol name) { return {.kind = TermKind::label, .name = name}; }
};

// At most four. Only addresses have several, so those go to the heap, and other operands stay small.
class Terms {
 public:
  Terms() = default;
  Terms(const Terms& other) : storage_(other.storage_), size_(other.size_), spilled_(other.spilled_) {
    if (spilled_) storage_.all = new All(*other.storage_.all);
  }
  Terms(Terms&& other) noexcept { swap(other); }
  Terms& operator=(Terms other) noexcept {
    swap(other);
    return *this;
  }
  ~Terms() {
    if (spilled_) delete storage_.all;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == std::tuple_size_v<All>; }
  Term* begin() { return spilled_ ? storage_.all->data() : &storage_.one; }
  Term* end() { return begin() + size_; }
  const Term* begin() const { return spilled_ ? storage_.all->data() : &storage_.one; }
  const Term* end() const { return begin() + size_; }
  Term& operator[](size_t index) { return begin()[index]; }
  const Term& operator[](size_t index) const { return begin()[index]; }
  Term& back() { return end()[-1]; }
  const Term& back() const { return end()[-1]; }
  void clear() { size_ = 0; }

  // Callers that take their terms from input check full() first.
  Term& push_back(Term term) {
    assert(!full());
    if (size_ == 1 && !spilled_) {
      storage_.all = new All{storage_.one};
      spilled_ = true;
    }
    return begin()[size_++] = term;
  }
  void insert(size_t index, const Term& term) {
    push_back(term);
    std::rotate(begin() + index, end() - 1, end());
  }
  void erase(size_t index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

 private:
  using All = std::array<Term, 4>;
  union Storage {
    Term one;
    All* all;
    Storage() : one() {}
  };

  void swap(Terms& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(size_, other.size_);
    std::swap(spilled_, other.spilled_);
  }

  Storage storage_;
  uint8_t size_ = 0;
  bool spilled_ = false;
};

}  // namespace warpsmith
