// The words of a text as the author wrote it, macros and all, for editor features. Thread-safe.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

enum class TokenKind : uint8_t {
  comment,  // also free text after a `;`, a <COMMENT> block and a listing's banner
  control,
  listed_offset,  // /*0010*/
  hex_word,       // the "0x…" inside /* */
  guard,          // the `@` or `@!`; its predicate follows as a token
  mnemonic,
  modifier,  // without its dot
  reg,       // of any file, without suffixes
  suffix,    // of an operand, without its dot
  name,      // any other word, up to its first dot: a named register, a constant, a label, SR_TID, c, desc
  number,
  label,            // a definition, without its colon
  label_reference,  // in backquotes, without them
  kernel_name,
  directive,  // or annotation, with its dot
  argument,
  tag,            // <SCHEDULE_BLOCK>, </CODE>, the <INCLUDE of an include
  path,           // of an include, without quotes
  perl,           // may span lines; an inline form includes its brackets
  register_name,  // defined in a <REGISTER_MAPPING>, whole: `v<0-3>`
  constant_name,  // defined in a <CONSTANT_MAPPING>, whole: `dst[0]`
  punctuation,
  invalid,
};

struct Token {
  TokenKind kind = TokenKind::invalid;
  Range range;
};

// In order and disjoint. `text` is any run of whole lines that does not start inside a <CODE>, <COMMENT> or
// mapping block. `4x<rows + 1>` comes apart into its numbers, names and punctuation.
std::vector<Token> tokenize(std::string_view text);

}  // namespace warpsmith
