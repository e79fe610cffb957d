// What stands at one place of a document, and the other places that belong to it.
#pragma once

#include "core/analysis/hazards.hpp"
#include "core/analysis/locations.hpp"
#include "core/syntax/tokens.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {

// The fields of a control code, in the order that every notation writes them.
enum class ControlField { wait, read, write, yield, stall, all };

// Its pointers and ranges lie in the view's unit.
struct Cursor {
  PieceView view;
  std::optional<MappedName> name;  // from a mapping block; without its uses
  const BuiltKernel* built = nullptr;
  uint32_t offset = 0;
  std::optional<Token> token;  // never punctuation or a comment
  // The instruction that the token is part of. Before sm_70, a listing's control word belongs to three.
  std::vector<uint32_t> indexes;
  int8_t operand = Access::implicit;  // or Access::guard
  const Term* term = nullptr;

  const Kernel& kernel() const { return built->kernel; }
  const KernelAnalysis& analysis() const { return *built->analysis; }
  const Instruction& instruction() const { return kernel().instructions[indexes[0]]; }
  std::string_view word() const { return token ? slice(view.text(), token->range) : std::string_view(); }
  bool on(TokenKind kind) const { return token && token->kind == kind; }

  const Label* label() const;
  const Parameter* parameter() const;
  // Of the register under the cursor: its read, its write, or both.
  std::vector<Access> register_accesses() const;
  // On a control code, a listing's hex word, or the scoreboard operand of a DEPBAR.
  std::optional<ControlField> control_field() const;
};

// A place just past a word counts as in it.
Cursor cursor_in(const PieceView& view, uint32_t offset);
// The same for an offset of the view's text. It has no mapped name.
Cursor cursor_in_built_text(const PieceView& view, uint32_t offset);

// The ranges within `range` that hold `word` as a whole word.
std::vector<Range> find_word(std::string_view text, Range range, std::string_view word);
// The word of the document around an offset; empty if there is none.
Range word_around(const Document& document, uint32_t offset);
// Of that field, if the text has it by itself; else of the control code, or failing that of the opcode.
Range field_range(std::string_view text, const Instruction& instruction, ControlField field);

// The links of the scoreboards that this field of the instruction sets or waits for.
std::vector<ScoreboardLink> links_of(const KernelAnalysis& analysis, uint32_t index, ControlField field);

// A place in the built text.
struct Occurrence {
  Range range;
  bool defines = false;  // or writes, or sets
};
// Those of the label or parameter under the cursor; empty on anything else.
std::vector<Occurrence> name_occurrences(const Cursor& cursor);

}  // namespace warpsmith::ide
