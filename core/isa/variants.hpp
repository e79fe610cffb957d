// What only the `a` and `f` variants of a chip have. The facts are in data/variants.txt.
#pragma once

#include "core/base/symbol.hpp"
#include "core/isa/arch.hpp"

namespace warpsmith {

bool is_variant_only(Arch arch, Symbol mnemonic);

}  // namespace warpsmith
