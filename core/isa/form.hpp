// An instruction form: fixed bits, plus fields and choices that tie the other bits to parts of the text.
// Decoding and encoding read the same form in opposite directions.
//
// Every shape that nvdisasm prints is a form of its own. Where it leaves out an operand that is PT or an
// offset that is 0, the shorter form fixes those bits, and the form with the most fixed bits decodes a word.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/base/small_list.hpp"
#include "core/base/symbol.hpp"
#include "core/isa/access.hpp"
#include "core/isa/word.hpp"

namespace warpsmith {

constexpr size_t max_operands = 10;

// A part of an instruction's text.
struct Site {
  enum class Part : uint8_t {
    sign,      // "-", "~" or "!"
    absolute,  // "abs"
    reuse,     // "reuse"
    suffix,
    term_suffix,
    value,  // of a term
    role,   // not in the text: r, w or x (both), then the count of registers
    modifiers,
  };
  Part part = Part::modifiers;
  uint8_t operand = 0;
  uint8_t term = 0;

  // The site's own bit in a set of operand sites.
  Word flag() const {
    const int index = static_cast<int>(part);
    return bit(operand * 12 + (part <= Part::term_suffix ? index : 8) + term);
  }
  friend auto operator<=>(Site, Site) = default;
};

enum class ValueType : uint8_t { reg, integer, relative, f16, f32, f64, name };

inline bool is_float(ValueType type) { return type >= ValueType::f16 && type <= ValueType::f64; }

// A number stored in runs of bits.
struct Field {
  struct Run {
    uint8_t word_bit = 0;
    uint8_t width = 0;
    uint8_t value_bit = 0;
    friend bool operator==(Run, Run) = default;
  };
  SmallList<Run, 8> runs;          // ordered by value_bit
  uint64_t base = 0;               // the value when all runs hold zeros
  uint8_t sign_extends = 0;        // to this many bits; 0 if unsigned
  bool negated = false;            // the bits hold the magnitude of a negative number
  SmallList<uint64_t, 4> illegal;  // values that fit but that nvdisasm rejects

  // Whether one run holds an unsigned number, and any is legal.
  bool is_plain() const {
    return runs.size() == 1 && runs[0].value_bit == 0 && sign_extends == 0 && illegal.empty();
  }
  uint64_t read(Word word) const;
  // The bits that hold `value`, or nothing if it does not fit.
  std::optional<Word> write(uint64_t value) const;
  Word mask() const;
  // The bits of the value that are stored.
  uint64_t value_mask() const;
};

constexpr uint64_t low_ones(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

inline uint64_t Field::read(Word word) const {
  uint64_t value = 0;
  for (const Run run : runs) value |= (low_half(word >> run.word_bit) & low_ones(run.width)) << run.value_bit;
  if (sign_extends != 0) {
    const int top = runs.back().value_bit + runs.back().width;
    if ((value >> (top - 1)) != 0) value |= low_ones(sign_extends) & ~low_ones(top);
  }
  return negated ? -(value ^ base) : value ^ base;
}

inline std::optional<Word> Field::write(uint64_t value) const {
  const uint64_t stored = (negated ? -value : value) ^ base;
  if (is_plain())
    return stored <= low_ones(runs[0].width) ? std::optional(Word{stored} << runs[0].word_bit) : std::nullopt;
  Word word = 0;
  for (const Run run : runs) word |= Word{(stored >> run.value_bit) & low_ones(run.width)} << run.word_bit;
  if (read(word) != value || std::ranges::find(illegal, value) != illegal.end()) return {};
  return word;
}

using Tokens = SmallList<Symbol, 7>;

struct Alternative {
  Tokens tokens;
  uint16_t value = 0;
  friend bool operator==(const Alternative&, const Alternative&) = default;
};

struct Alternatives {
  std::vector<Alternative> legal;  // of two that read alike, the compiler's comes first
  std::vector<int16_t> by_value;   // index in `legal`, or -1

  Alternatives(std::vector<Alternative> alternatives, size_t bit_count);
};

// A few bits that select the words at one site. With no bits, it is a constant.
struct Choice {
  static constexpr size_t max_bits = 12;

  Site site;
  SmallList<uint8_t, max_bits> bits;  // least significant first
  std::shared_ptr<const Alternatives> alternatives;
  Word own_mask = 0;  // mask(), set by Form::finish()

  uint16_t value(Word word) const;
  Word place(uint16_t value) const;
  Word mask() const { return place(UINT16_MAX); }
  // Null if the word holds an illegal value.
  const Tokens* read(Word word) const;
};

inline uint16_t Choice::value(Word word) const {
  unsigned value = 0;
  for (size_t i = bits.size(); i-- > 0;) value = value << 1 | unsigned{has_bit(word, bits[i])};
  return static_cast<uint16_t>(value);
}

inline Word Choice::place(uint16_t value) const {
  Word word = 0;
  for (unsigned rest = value & ((1U << bits.size()) - 1); rest != 0; rest &= rest - 1)
    word |= bit(bits[std::countr_zero(rest)]);
  return word;
}

inline const Tokens* Choice::read(Word word) const {
  const int index = alternatives->by_value[value(word)];
  return index < 0 ? nullptr : &alternatives->legal[index].tokens;
}

// The access that starts at a term, but for the term's own register and variable.
struct RegisterUse {
  Access access;
  uint8_t skipped = 0;  // registers before the first that it uses
  int8_t role = -1;  // if that or the count may vary with the word: the index in Form::roles that gives them

  // Sets those two from the text of a role. The count is 0 if that tells only of the other direction.
  void read_role(const Tokens* text);
};

struct TermForm {
  ValueType type = ValueType::name;
  RegisterFile file = RegisterFile::general;
  uint8_t bracket = 0;
  uint8_t constant = 0;        // the number that encodes RZ, URZ, PT or UPT
  std::optional<Field> field;  // otherwise a choice gives the term's text
  Word field_mask = 0;         // set by Form::finish()
};

struct OperandForm {
  Symbol space;
  uint8_t style = 0;
  std::vector<TermForm> terms;
};

struct Form {
  Symbol mnemonic;
  Word fixed_mask = 0;
  Word fixed_bits = 0;
  Word idle_bits = 0;  // what the compiler puts in the bits that the text does not show
  std::optional<RegisterFile> guard_file;
  uint8_t guard_bit = 0;
  std::vector<OperandForm> operands;
  std::vector<Choice> choices;  // those of the modifiers come first, in written order
  std::vector<Choice> roles;

  // Derived by finish().
  Word shown_mask = 0;  // fixed bits, guard, fields and choices
  Word sites = 0;       // the flags of the operand sites that have a choice
  uint64_t shape = 0;
  Word choice_mask = 0;
  std::array<int8_t, max_operands> reuse_slots{};  // the reuse bit (0 to 3) of each operand, or -1
  std::vector<RegisterUse> uses;                   // what `roles` say; the reads come first
  // What some operand is, which spares most instructions a look at theirs.
  bool has_name = false;
  bool has_relative = false;
  bool has_constant = false;
  bool has_address = false;  // in brackets, and no constant

  void finish();
  bool matches(Word word) const;
  const Choice* choice_at(Site site) const;
};

// Hashes what must be equal in a form and in a text that it can encode: spaces, brackets and kinds of term.
class ShapeHash {
 public:
  void operand(Symbol space) { mix(0x100 + (uint64_t{space.id()} << 9)); }
  void reg(int bracket, RegisterFile file) { mix(bracket * 8 + static_cast<int>(file)); }
  void number(int bracket) { mix(bracket * 8 + 6); }
  void name(int bracket) { mix(bracket * 8 + 7); }
  uint64_t value() const { return hash_; }

 private:
  void mix(uint64_t item) { hash_ = (std::rotl(hash_, 23) ^ (item + 1)) * 0x9e3779b97f4a7c15; }
  uint64_t hash_ = 0;
};

}  // namespace warpsmith
