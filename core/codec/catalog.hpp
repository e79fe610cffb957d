// What an architecture's tables offer, for completion, hover and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// All results are sorted and free of repeats, except where an order is stated.
std::vector<std::string_view> mnemonics(Arch arch);
std::vector<Arch> archs_with(std::string_view mnemonic);
// The modifiers that may come next after those of `written`.
std::vector<std::string_view> next_modifiers(Arch arch, const Instruction& written);
// The name operands of a mnemonic, such as the special registers of S2R.
std::vector<std::string_view> operand_names(Arch arch, std::string_view mnemonic);
// One operand list for each shape, commonest first: {"R", "R", "c[imm][imm]"}.
std::vector<std::vector<std::string>> signatures(Arch arch, std::string_view mnemonic);

struct EncodedPart {
  std::string what;  // "operand 2", ".FTZ", "guard"
  std::string bits;  // "32-39"
  uint64_t value = 0;
};
// Where the parts of a decoded or encoded instruction lie in its word.
std::vector<EncodedPart> encoded_parts(const Instruction& instruction);

}  // namespace warpsmith
