// Instructions as text, in nvdisasm's spelling.
#pragma once

#include <functional>
#include <string>

#include "core/program/instruction.hpp"

namespace warpsmith {

class TextBuffer;

struct PrintOptions {
  bool register_names = false;  // the author's names in place of numbers
  // May append a name for a bracketed operand, such as a parameter's, and return true.
  std::function<bool(std::string& out, const Operand& operand)> name_address;
};

void print_operand(std::string& out, const Operand& operand, const PrintOptions& options = {});
// Guard, opcode and operands: no control code, `;` or annotations.
void print_instruction(std::string& out, const Instruction& instruction, const PrintOptions& options = {});
// The instruction, its `;`, then `.desc`, `.bits` and its other annotations.
void print_statement(std::string& out, const Instruction& instruction, const PrintOptions& options = {});
// Each after a blank.
void print_annotations(std::string& out, const Instruction& instruction);
void print_directive(std::string& out, const Directive& directive);
void print_directive(TextBuffer& out, const Directive& directive);

// Whether a NaN is SNAN rather than QNAN.
bool is_signalling(double nan);

std::string to_string(const Operand& operand);
std::string to_string(const Instruction& instruction, const PrintOptions& options = {});
// Mnemonic and modifiers: "LDG.E.64".
std::string opcode_text(const Instruction& instruction);
// How a message refers to the instruction: "line 12", or "offset 0x70" in a binary.
std::string position_text(const Instruction& instruction);

}  // namespace warpsmith
