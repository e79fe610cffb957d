// nvdisasm's text for one word, taken apart. Unlike the grammar, this keeps nvdisasm's layout and its
// placeholders for illegal values, both of which the tables must learn.
#pragma once

#include "core/isa/form.hpp"
#include "core/program/instruction.hpp"
#include "tools/tables/nvdisasm.hpp"

namespace warpsmith::learn {

struct Reading {
  Instruction text;    // without an IMAD alias; code addresses are integers
  uint64_t shape = 0;  // of mnemonic and operands; 0 if nvdisasm printed nothing
  bool valid = false;  // printed, with no placeholder
};

Reading read_printed(const Printed& printed);
// Takes the descriptor from the reading of the same word with descriptors shown, if that is all that differs.
void reveal_descriptor(Reading& reading, const Reading& shown);
// INVALID3, ???7 and the like.
bool is_placeholder(Symbol token);
// The shape that a Reading of this instruction has.
uint64_t reading_shape(const Instruction& instruction);
// Whether `form`, which must match `word`, decodes it to what was read.
bool agrees(Arch arch, const Form& form, Word word, const Reading& reading);

}  // namespace warpsmith::learn
