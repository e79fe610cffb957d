// What a listing's columns say about its instructions. Internal to this layer.
#pragma once

#include "core/syntax/parse.hpp"

namespace warpsmith {

// Takes control codes and hidden bits from the hex words. Label terms must have their listed values.
void read_listed_words(ParsedPiece& piece);

// Whether the instruction's last operand is an address in its own kernel.
bool takes_code_address(Arch arch, const Instruction& instruction);
// Gives each label term the offset that the listing shows for its label. A symbol outside the kernel becomes
// a number, and a refusal.
void give_listed_values(ParsedPiece& piece);
// Turns code addresses into labels, and adds a refusal for each that an edit has made stale.
void label_addresses(ParsedPiece& piece, Diagnostics& out);

}  // namespace warpsmith
