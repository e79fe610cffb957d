// Code addresses that instructions and constants hold as plain numbers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Whether it is a MOV of a number that could be the offset of an instruction.
bool may_load_code_address(const Instruction& instruction);
// Finds the MOVs that load a return address, and turns each number into a label term with a value and no
// name. The instructions must have the offsets that they were compiled for. Returns why the code cannot move
// if a call's return address is not found, else nothing.
std::string mark_return_addresses(Arch arch, std::vector<Instruction>& instructions);

// Where among the words of constant bank 2 the table lies that the indirect branch number `branch` reads.
// `taken` marks the words of the tables found so far.
std::optional<size_t> find_jump_table(const std::vector<Instruction>& instructions, size_t branch,
                                      std::span<const uint32_t> targets, std::span<const uint32_t> bank,
                                      const std::vector<bool>& taken);

// BRX, BRXU, JMX and JMXU.
bool is_indirect_branch(const Instruction& instruction);
// A CALL.REL to a register's value.
bool is_indirect_relative_call(const Instruction& instruction);
// BRX, BRXU, RET.REL and such a call.
bool adds_register_to_base(const Instruction& instruction);
// That base, as an offset in the kernel, if the instruction shows one.
std::optional<int64_t> base_address(Arch arch, const Instruction& instruction);

}  // namespace warpsmith
