// The addresses and the size of a load, a store or an atomic.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith {

// The operand at that place, which has brackets.
Address read_address(const Instruction& instruction, size_t at, std::span<const Access> accesses);
// Nothing unless each lane names an address of its own.
std::optional<MemoryOperation> memory_operation(Arch arch, const Instruction& instruction,
                                                std::span<const Access> accesses);
// Sets `memory` to that, and the sources and conditions that go with it.
void decode_memory_operation(Arch arch, const Instruction& instruction, std::span<const Access> accesses,
                             Operation& out);

}  // namespace warpsmith
