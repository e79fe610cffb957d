// The addresses of labels.
#pragma once

#include <unordered_map>

#include "core/program/kernel.hpp"

namespace warpsmith {

// The address that ptxas branches to for instruction number `index`: before sm_70, that of the control word
// if the instruction is the first of its three.
inline uint32_t branch_offset(Arch arch, size_t index) {
  return instruction_offset(arch, index) - (!arch.inline_control() && index % 3 == 0 ? 8 : 0);
}

// branch_offset() of each label, with these exceptions. Other assemblers branch past the control word, which
// does the same; the labels in a kernel's `.past_control` have that address, so that such code keeps its
// bits. And so that no added line can come between, `.returns LABEL` after a call binds the label to the next
// instruction,
// `.here LABEL` to the instruction that has it, and the label `kernel_start` is always 0.
std::unordered_map<Symbol, uint32_t> label_offsets(const Kernel& kernel);

// Whether the label stands for a code address that the text gives as a number.
bool is_address_label(Symbol name);
// For showing to a person: with such labels spelt as in `text`, which is what the instruction was read from.
Instruction with_written_addresses(Instruction instruction, std::string_view text);

}  // namespace warpsmith
