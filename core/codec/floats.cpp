#include "core/codec/floats.hpp"

#include <cmath>
#include <limits>

#include "core/program/print.hpp"

namespace warpsmith {
namespace {

struct Layout {
  int fraction_bits;
  int exponent_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t one() const { return uint64_t{1} << fraction_bits; }
  uint64_t sign() const { return one() << exponent_bits; }
  uint64_t infinity() const { return sign() - one(); }
  uint64_t nan() const { return infinity() | one() >> 1; }
};

Layout layout_of(ValueType type) {
  if (type == ValueType::f16) return {10, 5};
  return type == ValueType::f32 ? Layout{23, 8} : Layout{52, 11};
}

// nvdisasm 12 calls every shorter NaN a QNAN.
bool names_signalling(ValueType type) { return type == ValueType::f64; }

}  // namespace

double float_value(ValueType type, uint64_t bits) {
  const Layout layout = layout_of(type);
  const bool negative = (bits & layout.sign()) != 0;
  bits &= layout.sign() - 1;
  if (bits > layout.infinity()) {
    using Limits = std::numeric_limits<double>;
    const bool signals = names_signalling(type) && bits < layout.nan();
    return std::copysign(signals ? Limits::signaling_NaN() : Limits::quiet_NaN(), negative ? -1 : 1);
  }
  const auto exponent = static_cast<int>(bits >> layout.fraction_bits);
  const auto fraction = static_cast<double>(bits % layout.one() + (exponent != 0 ? layout.one() : 0));
  const double value =
      bits == layout.infinity()
          ? HUGE_VAL
          : std::ldexp(fraction, std::max(exponent, 1) - layout.bias() - layout.fraction_bits);
  return negative ? -value : value;
}

std::optional<uint64_t> float_bits(ValueType type, double value) {
  const Layout layout = layout_of(type);
  const uint64_t sign = std::signbit(value) ? layout.sign() : 0;
  if (std::isnan(value))
    return sign | (names_signalling(type) && is_signalling(value) ? layout.infinity() | layout.one() >> 2
                                                                  : layout.nan());
  if (std::isinf(value)) return sign | layout.infinity();
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value) + layout.bias(), 1);
  const double fraction =
      std::nearbyint(std::ldexp(std::abs(value), layout.fraction_bits + layout.bias() - exponent));
  // The fraction's leading one, and any carry from rounding, add themselves to the exponent.
  const uint64_t bits = (exponent - 1) * layout.one() + static_cast<uint64_t>(fraction);
  if (bits == 0 || bits >= layout.infinity()) return {};
  return sign | bits;
}

}  // namespace warpsmith
