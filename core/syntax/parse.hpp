// From text to kernels. The text has no includes or macros left. Thread-safe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"
#include "core/syntax/pieces.hpp"

namespace warpsmith {

// A comment `allow(code)`.
struct Allowance {
  Range line;
  std::string code;
};

struct ListedWord {
  uint64_t value = 0;
  Range range;  // "0x" and its digits
};

// The columns that a listing has beside an instruction.
struct ListedLine {
  uint32_t index = 0;  // of the instruction
  std::optional<uint32_t> offset;
  uint32_t first_word = 0;  // its words reach from this one up to those of the next listed line
  bool closes_pair = false;
};

// The reuse flags that one of CuAssembler's control codes has in a field of their own.
struct ReuseField {
  uint32_t index = 0;  // of the instruction
  uint8_t slots = 0;
};

struct ParsedPiece {
  // Without an architecture yet. A word that is no register is a name term, whole with its dots (`a.reuse`,
  // `SR_TID.X`), and `name[2]` is an operand with that space. A code address in backquotes is a label term.
  Kernel kernel;
  bool has_kernel = false;            // false for a header alone
  std::vector<Directive> directives;  // for Program::directives
  std::vector<Allowance> allowances;

  bool declared = false;       // by `.kernel`, so the text says all there is to say about it
  bool dumped = false;         // by a disassembler, so its code addresses may be numbers
  bool fragment = false;       // cut out of a longer kernel
  std::vector<uint32_t> gaps;  // where its text has `...`
  std::optional<bool> entry;   // whether a listing's symbols say that it is a kernel, or a device function
  std::vector<ListedLine> listed;
  std::vector<ListedWord> words;
  std::optional<uint64_t> load_address;  // of its start, in a listing of code that is on a GPU
  std::vector<ReuseField> reuse_fields;
  // Why the kernel can be checked but not assembled.
  Diagnostics refusals;
};

// Parses the lines in `range`, which are one Piece. The result's ranges lie in `text`, and its lines count
// from `first_line`. A line that cannot be read is reported and becomes an instruction with an unknown
// effect.
ParsedPiece parse_piece(std::string_view text, Range range, uint32_t first_line, const FileContext& context,
                        Diagnostics& out);

// The steps that need the architecture, which `piece.kernel` now has, and come after register names are
// bound: parameters get their offsets, their names become constants, and the names of labels become label
// terms. In a listing, control codes and hidden bits come from the hex words, and code addresses become
// labels. A symbol that the linker fills in becomes the number in its word, and a refusal.
void resolve_piece(ParsedPiece& piece, Diagnostics& out);

// The one of those steps that lines of parse_body() need.
void resolve_names(Kernel& kernel, Diagnostics& out);

// Whether each line of a piece that is parsed and resolved means what it does whatever instructions and
// comments the others hold. A schedule block counts as one line.
bool has_independent_lines(std::string_view text, const FileContext& context, const ParsedPiece& piece,
                           const Diagnostics& faults);
// Parses some lines after a `.kernel` line, or if it is not `declared`, after the first instruction. Nothing,
// unless they are independent and hold no directive.
std::optional<ParsedPiece> parse_body(std::string_view text, Range range, uint32_t first_line,
                                      const FileContext& context, Arch arch, bool declared, Diagnostics& out);

// Whether the instruction stands for a line that could not be read, and has been reported.
bool is_unreadable(const Instruction& instruction);

}  // namespace warpsmith
