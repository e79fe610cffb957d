// The truth table of a LOP3 as a formula.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace warpsmith {

// A shortest one with &, |, ^ and ~. The inputs' own tables are 0xf0, 0xcc and 0xaa.
std::string logic_formula(uint8_t table, const std::array<std::string, 3>& inputs);

}  // namespace warpsmith
