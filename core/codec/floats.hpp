// Floating-point immediates, to and from their bits.
#pragma once

#include <optional>

#include "core/isa/form.hpp"

namespace warpsmith {

// Exact, except that a NaN keeps only its sign, as in the text of nvdisasm 12.
double float_value(ValueType type, uint64_t bits);
// Rounded to nearest, as a C literal is. Nothing if a number overflows, or underflows to zero.
std::optional<uint64_t> float_bits(ValueType type, double value);

}  // namespace warpsmith
