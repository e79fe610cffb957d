// nvdisasm prints a relocation as its symbol, as in `32@lo(table)`. A listing cannot say more of it, but the
// cubin that it came from still has it.
#pragma once

#include "core/pipeline/build.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {

// Drops the refusal of each such operand, if the binary has that instruction in that place, with that
// relocation.
void accept_listed_symbols(const Source& source, Build& build, const BinaryFile& binary);

}  // namespace warpsmith
