#include "server/host/cuda_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

constexpr ElementType types[] = {
    {"u8", 1},
    {"i8", 1, true},
    {"u16", 2},
    {"i16", 2, true},
    {"u32", 4},
    {"i32", 4, true},
    {"u64", 8},
    {"i64", 8, true},
    {"f16", 2, true, 10},
    {"bf16", 2, true, 7},
    {"f32", 4, true, 23},
    {"f64", 8, true, 52},
};

constexpr uint32_t half_sign = 0x8000;

int half_bias(int fraction_bits) { return (1 << (14 - fraction_bits)) - 1; }
uint32_t half_infinity(int fraction_bits) { return (half_sign - 1) >> fraction_bits << fraction_bits; }

uint64_t half_bits(double value, int fraction_bits) {
  if (std::isnan(value)) return half_sign - 1;
  const int bias = half_bias(fraction_bits);
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  // The leading 1, or a carry out of the rounding, adds itself to the exponent field.
  const double magnitude = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)) +
                           ((exponent + bias - 1) << fraction_bits);
  return (std::signbit(value) ? half_sign : 0) |
         static_cast<uint32_t>(std::min<double>(magnitude, half_infinity(fraction_bits)));
}

double half_value(uint64_t bits, int fraction_bits) {
  const auto magnitude = static_cast<uint32_t>(bits & (half_sign - 1));
  const double sign = (bits & half_sign) != 0 ? -1 : 1;
  if (magnitude > half_infinity(fraction_bits)) return NAN;
  if (magnitude == half_infinity(fraction_bits)) return sign * INFINITY;
  const int field = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
  return sign * std::ldexp(magnitude - ((field - 1) << fraction_bits),
                           field - half_bias(fraction_bits) - fraction_bits);
}

int64_t sign_extend(uint64_t bits, uint32_t size) {
  const uint32_t spare = 64 - 8 * size;
  return static_cast<int64_t>(bits << spare) >> spare;
}

uint64_t all_ones(uint32_t size) { return ~uint64_t{0} >> (64 - 8 * size); }

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
  return number;
}

}  // namespace

uint64_t ElementType::bits_of(double value) const {
  if (!is_float()) return static_cast<uint64_t>(static_cast<int64_t>(value)) & all_ones(size);
  if (size == 2) return half_bits(value, fraction_bits);
  return size == 4 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
}

double ElementType::value_of(uint64_t bits) const {
  if (!is_float())
    return is_signed ? static_cast<double>(sign_extend(bits, size)) : static_cast<double>(bits);
  if (size == 2) return half_value(bits, fraction_bits);
  return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

std::optional<uint64_t> ElementType::parse(std::string_view text) const {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex || !is_signed) {
    const auto bits = hex ? parse_whole<uint64_t>(text.substr(2), 16) : parse_whole<uint64_t>(text, 10);
    return bits && *bits <= all_ones(size) ? bits : std::nullopt;
  }
  if (is_float()) {
    const auto value = parse_whole<double>(text);
    if (!value || std::isinf(value_of(bits_of(*value))) != std::isinf(*value)) return {};
    return bits_of(*value);
  }
  const auto value = parse_whole<int64_t>(text, 10);
  if (!value || sign_extend(*value, size) != *value) return {};
  return static_cast<uint64_t>(*value) & all_ones(size);
}

std::string ElementType::text_of(uint64_t bits) const {
  if (!is_float()) return is_signed ? std::to_string(sign_extend(bits, size)) : std::to_string(bits);
  if (size == 8) return fmt::format("{}", value_of(bits));
  return fmt::format("{}", static_cast<float>(value_of(bits)));
}

uint64_t ElementType::element(std::string_view bytes, size_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + index * size, size);
  return bits;
}

const ElementType* find_value_type(std::string_view name) {
  const auto* found = std::ranges::find(types, name, &ElementType::name);
  return found == std::end(types) ? nullptr : found;
}

std::string value_type_names() {
  std::vector<std::string> names;
  for (const ElementType& type : types) names.emplace_back(type.name);
  return join_words(names, "or");
}

}  // namespace warpsmith
