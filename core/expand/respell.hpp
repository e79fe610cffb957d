// maxas's spellings of instructions, where they differ from nvdisasm's.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

// Rewrites them as nvdisasm's, and leaves those alone. For every source, expanded or not: after its names
// are bound and its architecture is known, and before it is encoded.
void respell(Kernel& kernel, Diagnostics& out);

}  // namespace warpsmith
