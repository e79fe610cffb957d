// Frees values from the bank that their place in a vector gives them, where a loop does not use the vector
// whole.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

// As with_variables(). Such a source of a bank conflict also gets a variable of its own for the loop, with
// copies before and after it, whose control codes are left open.
Kernel with_loop_copies(const Kernel& kernel);

}  // namespace warpsmith
