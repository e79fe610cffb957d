// Operands, by their shape alone. Which shapes an instruction takes is in the tables.
//
//   -|R4|.H0_H0              one term; negated, absolute, suffix "H0_H0"
//   c[0x0][0x210]            space "c"; an integer in bracket 1, an integer in bracket 2
//   desc[UR4][R2.64+0x10]    space "desc"; UR4 in bracket 1; R2 with suffix "64" and 0x10 in bracket 2
//   [R2.X4+UR5+-0x8]         no space; three terms in bracket 1
//   SR_TID.X, 2D, B0, gsb0   one name term, dots included
//   {3,1}                    one name term, "{3,1}", without blanks
//
// A term that is not written is not there: `[R2]` has one term.
#pragma once

#include <bit>
#include <cstdint>

#include "core/base/range.hpp"
#include "core/base/small_list.hpp"
#include "core/base/symbol.hpp"
#include "core/program/terms.hpp"

namespace warpsmith {

// Quirks of nvdisasm's layout. The decoder sets them, the printer obeys them, nothing else looks.
enum OperandStyle : uint8_t {
  spaced_brackets = 1,     // c[0x0] [0x8]
  suffix_inside_bars = 2,  // |c[0x0][0x8].H1|
  reuse_after_suffix = 4,  // R2.H1.reuse
  no_comma_before = 8,     // BRX R2 -0x40
  hidden_descriptor = 16,  // nvdisasm leaves out `desc[URn]` on sm_80 to sm_89
};

struct Operand {
  [[no_unique_address]] Terms terms;
  bool negated = false;      // -x, except on a number, whose value holds its sign
  bool absolute = false;     // |x|
  bool inverted = false;     // ~x
  bool logical_not = false;  // !x
  bool reuse = false;
  uint8_t style = 0;
  Symbol space;   // what stands before the first bracket: c, cx, a, desc, gdesc, tmem…
  Symbol suffix;  // all but .reuse, joined by dots, without the leading one: "CC", "H1", "B2"
  Range range;

  static Operand of(const Term& term) {
    Operand operand;
    operand.terms.push_back(term);
    return operand;
  }
  bool is_address() const { return terms[0].bracket != 0; }
  // Whether this is one bare term of that kind.
  bool is(TermKind kind) const { return !is_address() && terms[0].kind == kind; }
  bool is(RegisterFile file) const { return is(TermKind::reg) && terms[0].reg.file == file; }
};

}  // namespace warpsmith
