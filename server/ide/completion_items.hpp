// The parts of completion.
#pragma once

#include "server/ide/completion.hpp"
#include "server/ide/typing.hpp"

namespace warpsmith::ide {

using Items = std::vector<Completion>;

void add_registers(Items& items, Arch arch, RegisterFile file);
// Or a suffix of an operand.
void add_modifier(Items& items, const Instruction& written, std::string_view modifier);

// For both, the typed instruction must have an operand. They may give an item twice.
Completions complete_operand(const QueryPiece& piece, const Typing& typing, Arch arch);
Completions complete_suffix(const Document& document, const Typing& typing, Arch arch);

}  // namespace warpsmith::ide
