// Why no form can encode an instruction, and what would fit.
#pragma once

#include "core/codec/codec.hpp"

namespace warpsmith {

EncodeError explain_failure(Arch arch, const Instruction& instruction);

}  // namespace warpsmith
