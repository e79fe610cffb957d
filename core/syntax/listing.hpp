// What a listing's columns say about its instructions. Internal to this layer.
#pragma once

#include "core/syntax/parse.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {

// For a row of cuda-gdb or Nsight Compute: narrows `parts` to the instruction, and returns its offset.
uint32_t take_address_column(std::string_view text, const Node& row, Nodes& parts, ParsedPiece& piece);

// The listed word of each instruction, where it has one.
std::vector<std::optional<Word>> listed_words(const ParsedPiece& piece);
// Takes control codes and hidden bits from the hex words. Label terms must have their listed values.
void read_listed_words(ParsedPiece& piece);
// Moves the flags of CuAssembler's reuse fields to their operands.
void read_reuse_fields(ParsedPiece& piece, Diagnostics& out);

// Whether the instruction's last operand is an address in its own kernel.
bool takes_code_address(Arch arch, const Instruction& instruction);
// Says why an address keeps the listing from being assembled.
void refuse(ParsedPiece& piece, Place place, std::string_view reason);
// Gives each label term the offset that the listing shows for its label. A symbol that the linker fills in
// becomes the number that the hex word has for it.
void give_listed_values(ParsedPiece& piece);
// Gives a device function its `.function`.
void mark_function(ParsedPiece& piece);
// Turns code addresses into labels, and adds a refusal for each that an edit has made stale.
void label_addresses(ParsedPiece& piece, Diagnostics& out);

}  // namespace warpsmith
