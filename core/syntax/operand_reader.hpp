// From an operand's node to its value. Internal to this layer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/program/operand.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {

// Why a line cannot be read.
struct SyntaxFault {
  Range range;
  std::string message;
};

// Fills a fresh operand. With `floating`, `-0` is the floating-point value.
std::optional<SyntaxFault> read_operand(std::string_view text, const Node& node, bool floating,
                                        Operand& operand);

// `suffixes` has no leading dot.
void add_suffixes(Operand& operand, std::string_view suffixes);

// Whether an operand of this one word is a register or a number.
bool reads_as_value(std::string_view word);

// Decimal, or hex after "0x". Empty for anything else, and past 64 bits.
std::optional<uint64_t> parse_unsigned(std::string_view text);

}  // namespace warpsmith
