// The attributes that list instructions, as marks and back.
#pragma once

#include "core/cubin/record.hpp"

namespace warpsmith {

// Whether an instruction lies at the offset in code of that size.
bool is_instruction_offset(Arch arch, uint64_t offset, size_t code_size);
// The same, but the end of the code and the control words of 64-bit instructions count too.
bool is_code_address(Arch arch, uint64_t offset, size_t code_size);

// Moves into `marks` each list of `attributes` that is understood and names only instructions.
void take_marks(Arch arch, size_t code_size, std::vector<Attribute>& attributes, std::vector<Mark>& marks);
// Those of the sorted marks with that id.
std::span<const Mark> marks_of(const std::vector<Mark>& marks, uint8_t id);
// The attributes for marks of one id: the list, and for cooperative groups the masks.
std::vector<Attribute> list_attributes(std::span<const Mark> marks);

}  // namespace warpsmith
