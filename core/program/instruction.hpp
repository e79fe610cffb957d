// One instruction: where the parser, the decoder, the encoder, the printer and every analysis meet.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/base/diagnostic.hpp"
#include "core/isa/word.hpp"
#include "core/program/control.hpp"
#include "core/program/operand.hpp"

namespace warpsmith {

struct Form;

// `.name argument, argument…`: a directive on a line of its own, or an annotation after an instruction's `;`.
// Arguments are split at commas and blanks; a quoted one loses its quotes.
struct Directive {
  Symbol name;  // without the dot
  std::vector<std::string> arguments;
  Range range;
};

struct Guard {
  Register reg{RegisterFile::predicate, Register::constant};
  bool negated = false;

  bool always() const { return reg.is_constant() && !negated; }
  bool never() const { return reg.is_constant() && negated; }
  friend bool operator==(Guard, Guard) = default;
};

enum class ControlOrigin : uint8_t {
  written,     // in the text, in a listing's hex words, or in a binary: kept, and checked
  missing,     // to be worked out
  worked_out,  // by the scheduler
  unknown,     // a listing without hex words: hazards cannot be checked
};

// Where the parts of an instruction stand in the parsed text.
struct InstructionSource {
  Range whole;    // from the control code, guard or mnemonic up to and including the `;`
  Range control;  // in a listing, the hex word that holds it; if missing, empty and where it would go
  Range guard;
  Range opcode;       // mnemonic and modifiers
  Range hex;          // in a listing, the instruction's first hex word
  uint32_t line = 0;  // in the file that the author edits, from 1; 0 if decoded from a binary
  Symbol file;        // the path of that file, if any of the kernel's code is included
};

// What most passes read comes first, and fills one cache line.
struct Instruction {
  Symbol mnemonic;  // upper case; empty for `.inst`, whose bits are all in `word`
  Guard guard;
  Control control;
  ControlOrigin control_origin = ControlOrigin::written;
  Symbol guard_name;            // the name that the author gave its predicate, if any
  int32_t guard_variable = -1;  // of that name: its index in Kernel::variables
  uint32_t offset = 0;          // in the kernel, in bytes
  std::vector<Operand> operands;

  // Set by decode() and encode(). With no form, nothing is known of what the instruction does.
  const Form* form = nullptr;
  Word word = 0;  // its control bits may be stale: `control` is what counts

  // What moves with the instruction. `.targets a, b` lists the labels that an indirect branch may reach;
  // the cubin layer defines the others.
  std::vector<Directive> annotations;
  SmallList<Symbol, 15> modifiers;  // in written order, without dots
  InstructionSource source;
  std::optional<Word> hidden_bits;  // `.bits`: XORed into what the text encodes to

  bool has_modifier(std::string_view modifier) const {
    return std::ranges::any_of(modifiers, [&](Symbol own) { return own == modifier; });
  }
  const Directive* annotation(std::string_view name) const {
    const auto found =
        std::ranges::find_if(annotations, [&](const Directive& own) { return own.name == name; });
    return found == annotations.end() ? nullptr : &*found;
  }
  Place place() const { return {source.whole, offset}; }
  // The place of a part of this instruction, or of the whole if the part is not written.
  Place place(Range part) const { return {part.empty() ? source.whole : part, offset}; }
};

}  // namespace warpsmith
