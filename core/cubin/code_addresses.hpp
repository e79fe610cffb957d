// Code addresses that instructions hold as plain numbers.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Finds the MOVs that load a return address, and turns each number into a label term with a value and no
// name. The instructions must have the offsets that they were compiled for. Returns why the code cannot move
// if a call's return address is not found, else nothing.
std::string mark_return_addresses(Arch arch, std::vector<Instruction>& instructions);

}  // namespace warpsmith
