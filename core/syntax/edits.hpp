// Changes to the text of a kernel, in the file's own notation, for fixes.
//
// `text` is what the kernel's ranges lie in. Each result is empty where there is nothing to edit, as in a
// binary, whose text is empty, or on an instruction that the scheduler added.
#pragma once

#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

using TextEdits = std::vector<TextEdit>;

// Writes or replaces the control code. In a listing this changes only the hex digits that differ; before
// sm_70 three instructions share a word, and their edits may then overlap: use set_controls() for several.
TextEdits set_control(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                      Control control);

struct ControlChange {
  uint32_t index = 0;  // of the instruction
  Control control;
};
// Ordered and disjoint.
TextEdits set_controls(std::string_view text, const Kernel& kernel,
                       const std::vector<ControlChange>& changes);

// A new line with that control code and statement, such as "NOP;". One that goes before an instruction goes
// after its labels, and one that goes after it goes before the next labels.
TextEdits insert_before(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                        std::optional<Control> control, std::string_view statement);
TextEdits insert_after(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                       Control control, std::string_view statement);

// Exchanges what is written, so names stay names.
TextEdits swap_operands(std::string_view text, const Operand& first, const Operand& second);
// Adds or removes `.reuse`.
TextEdits set_reuse(std::string_view text, const Operand& operand, bool reuse);
// Adds a comment `allow(code)` to the instruction's line.
TextEdits allow_code(std::string_view text, const Instruction& instruction, std::string_view code);

}  // namespace warpsmith
