// Swaps the sources of commutative instructions, so that more of them come from the reuse cache.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

// The kernel is encoded and has its register numbers. It must then be encoded again, and get new reuse flags.
// Results stay the same bit for bit.
void order_operands(Kernel& kernel);

}  // namespace warpsmith
