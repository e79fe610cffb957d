// Telling the architecture from the code, for a text that names none.
#pragma once

#include "core/syntax/parse.hpp"

namespace warpsmith {

// The chip that can encode most of the instructions. Among equals it goes by a listing's offsets and by where
// the parameters are read.
Arch infer_arch(const ParsedPiece& piece);

}  // namespace warpsmith
