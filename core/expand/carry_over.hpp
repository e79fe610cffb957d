// The expansion of a text that differs from an earlier one only in lines that no step would touch.
#pragma once

#include "core/expand/expand.hpp"

namespace warpsmith {

// `expansion` has been through include_files(). Gives it what the other steps would, or returns false and
// leaves it alone.
bool carry_over(const Expansion& earlier, std::span<const Define> defines, Expansion& expansion);

}  // namespace warpsmith
