// Gives the register names of a parsed kernel their meaning.
#pragma once

#include "core/expand/expand.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

// Fills Kernel::variables and pools, and turns each name term that is a mapped name into a register term.
// One with no number yet gets a placeholder that encodes. Other names are left for the encoder to report.
void bind_names(Kernel& kernel, const Expansion& expansion, Diagnostics& out);

// After encoding: reports a name that stands for several registers but starts no vector of that size.
void check_vectors(const Kernel& kernel, Diagnostics& out);

}  // namespace warpsmith
