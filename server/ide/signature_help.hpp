// The operand lists of the instruction that is being typed.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct Signature {
  std::string label;
  std::vector<Range> operands;        // in `label`, which is ASCII
  std::vector<std::string> meanings;  // of each operand, in plain text; most are empty
};

Signature signature_of(const std::string& opcode, const std::vector<std::string>& operands);

struct SignatureHelp {
  std::vector<Signature> signatures;
  std::string documentation;  // plain text
  size_t active_signature = 0;
  size_t active_operand = 0;
};

std::optional<SignatureHelp> signature_help(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
