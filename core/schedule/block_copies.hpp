// Gives a value a second register within a basic block, where no one bank suits all that read it.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

// As with_variables(). A source of several bank conflicts is also copied, and later readers take the copy.
// At any place there is at most one new copy, since it may settle the conflicts of other values too.
Kernel with_block_copies(const Kernel& kernel);

}  // namespace warpsmith
