// Single-precision arithmetic and conversions, as far as addresses and trip counts can depend on them.
#include <bit>
#include <cmath>

#include "core/isa/form.hpp"
#include "core/values/semantics.hpp"

namespace warpsmith {
namespace {

// The hardware's one NaN.
constexpr uint32_t canonical_nan = 0x7fffffff;

float without_denormal(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

float flushed(const Operation& op, float value) {
  return op.has(mode_flushes) ? without_denormal(value) : value;
}

float float_source(const Operation& op, size_t at, uint64_t raw) {
  const Input& source = op.sources[at];
  float value = flushed(op, std::bit_cast<float>(static_cast<uint32_t>(raw)));
  if (source.absolute) value = std::fabs(value);
  return source.negated ? -value : value;
}

LaneOutput result(const Operation& op, float value) {
  return {std::isnan(value) ? canonical_nan : std::bit_cast<uint32_t>(flushed(op, value))};
}

// Rounds `near + rest`, where `rest` is too small to show in `near`.
float rounded(uint8_t rounding, double near, double rest) {
  const auto value = static_cast<float>(near);
  if (!std::isfinite(near)) return value;
  const double error = value == near ? rest : near - value;
  const float other = std::nextafter(value, error > 0 ? HUGE_VALF : -HUGE_VALF);
  if (error == 0) return value;
  if (rounding == to_nearest)
    return near - value == other - near && (rest > 0) == (error > 0) && rest != 0 ? other : value;
  const bool up = rounding == upward || (rounding == toward_zero && near < 0);
  return (error > 0) == up ? other : value;
}

// Knuth's two-sum gives what the addition of the doubles lost.
float rounded_sum(uint8_t rounding, double a, double b) {
  const double sum = a + b, b_part = sum - a;
  if (sum == 0 && rounding == downward) return static_cast<float>(-(-a - b));
  return rounded(rounding, sum, (a - (sum - b_part)) + (b - b_part));
}

float whole(uint8_t rounding, float value) {
  return rounding == downward      ? std::floor(value)
         : rounding == upward      ? std::ceil(value)
         : rounding == toward_zero ? std::trunc(value)
                                   : std::nearbyint(value);
}

float from_integer(const Operation& op, uint64_t raw) {
  const int64_t value = integer_value(op.sources[0], raw, op.types[0]);
  const bool huge = !op.types[0].is_signed && op.types[0].bits == 64;
  const double high =
      huge ? static_cast<double>(static_cast<uint64_t>(value) >> 32) : static_cast<double>(value >> 32);
  return value == 0 ? 0 : rounded_sum(op.variant, std::ldexp(high, 32), static_cast<uint32_t>(value));
}

uint64_t to_integer(const Operation& op, float value) {
  const auto [bits, is_signed] = op.types[0];
  if (std::isnan(value)) return op.has(mode_nan_to_zero) ? 0 : uint64_t{1} << (bits - 1);
  const double end = std::ldexp(1.0, bits - (is_signed ? 1 : 0));
  const double number = std::max<double>(whole(op.variant, value), is_signed ? -end : 0);
  if (number >= end) return low_ones(bits - (is_signed ? 1 : 0));
  return number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number)) : static_cast<uint64_t>(number);
}

float extreme(float a, float b, bool least) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return (a < b || (a == b && std::signbit(a))) == least ? a : b;
}

}  // namespace

LaneOutput compute_float(const Operation& op, const LaneInput& in) {
  const float a = float_source(op, 0, in.a), b = float_source(op, 1, in.b);
  switch (op.op) {
    case Op::to_float:
      return result(op, from_integer(op, in.a));
    case Op::to_integer:
      return {to_integer(op, a)};
    case Op::round:
      return result(op, whole(op.variant, a));
    case Op::float_add:
      return result(op, rounded_sum(op.variant, a, b));
    case Op::float_multiply:
      return result(op, rounded(op.variant, double{a} * b, 0));
    case Op::float_multiply_add:
      return result(op, rounded_sum(op.variant, double{a} * b, float_source(op, 2, in.c)));
    case Op::float_extreme:
      return result(op, extreme(a, b, in.p));
    case Op::float_compare:
      return decide(op,
                    (op.outcomes & (a < b    ? less
                                    : a == b ? equal
                                    : a > b  ? greater
                                             : unordered)) != 0,
                    in.p);
    default:
      // The hardware may be one place off. Division corrects for that.
      return result(op, without_denormal(1 / without_denormal(a)));
  }
}

}  // namespace warpsmith
