// What only the `a` and `f` variants of a chip have. The facts are in data/variants.txt.
#pragma once

#include <span>
#include <string>

#include "core/base/symbol.hpp"
#include "core/isa/arch.hpp"

namespace warpsmith {

struct VariantNeed {
  char variant = 0;    // the least that will do, or none
  std::string opcode;  // the mnemonic, with the modifiers that cause the need
};

VariantNeed variant_need(Arch arch, Symbol mnemonic, std::span<const Symbol> modifiers = {});
// Whether any instruction with this mnemonic needs a variant.
bool may_need_variant(Arch arch, Symbol mnemonic);

// Whether code for the variant `own` may use what needs the variant `needed`.
constexpr bool variant_covers(char own, char needed) { return needed == 0 || own == needed || own == 'a'; }

}  // namespace warpsmith
