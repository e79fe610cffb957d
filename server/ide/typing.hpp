// What is being typed at the cursor. The line is finished with a stand-in, so that the grammar can read it.
#pragma once

#include "core/syntax/tokens.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {

// The innermost block that is still open at an offset.
enum class OpenBlock { none, schedule, mapping, perl, comment };

struct Typing {
  OpenBlock block = OpenBlock::none;
  bool quoted = false;                  // in a string of Perl, whose start then counts as that of the line
  TokenKind kind = TokenKind::invalid;  // of the word at the cursor; `guard` for a guard's predicate
  Range typed;                          // that word up to the cursor, in the document
  // What stands before it. Unless the word is a suffix, a term with no name stands for it in the last
  // operand.
  Instruction written;
  std::string suffixes;  // between the last term or bracket and the word, each with its dot after it
  bool in_brackets = false;
  bool in_expression = false;  // inside `4x<…>`
  std::string directive;       // that the word is an argument of
  std::string line;            // as finished
};

Typing typing_at(const QueryPiece& piece, uint32_t offset, Arch arch);
// What the text and the settings say, else what the instructions so far suggest.
Arch arch_while_typing(const QueryPiece& piece, uint32_t offset);

}  // namespace warpsmith::ide
