// Colours that a grammar cannot know, such as whether a word names a register, a constant or a label.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// Lines past this many in one range get no tokens; the editor's grammar still colours them.
constexpr uint32_t max_coloured_lines = 20'000;

enum class Meaning {
  mnemonic,
  modifier,
  reg,
  parameter,
  constant,
  label,
  kernel,
  directive,
  number,
  control
};

struct SemanticToken {
  Range range;  // within one line
  Meaning meaning = Meaning::mnemonic;
};

// In order and disjoint.
std::vector<SemanticToken> semantic_tokens(const Query& query, Range range);

}  // namespace warpsmith::ide
