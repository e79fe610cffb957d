#include "core/values/semantics.hpp"

#include <bit>

#include "core/isa/form.hpp"
#include "core/values/plain_forms.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t word_mask = UINT32_MAX;

int64_t extend(uint64_t raw, int bits, bool is_signed) {
  if (bits == 0) return 0;
  const int spare = 64 - bits;
  return is_signed ? static_cast<int64_t>(raw << spare) >> spare
                   : static_cast<int64_t>(raw << spare >> spare);
}

uint64_t part_of(const Input& source, uint64_t raw) {
  return source.bits == 0 ? raw : raw >> source.first_bit & low_ones(source.bits);
}

uint64_t bits_of(const Input& source, uint64_t raw) { return (source.inverted ? ~raw : raw) & word_mask; }

// An adder inverts and carries 1 in, so minus zero is 2^32.
uint64_t addend(const Input& source, uint64_t word) {
  return source.negated || source.inverted ? (~word & word_mask) + (source.negated ? 1 : 0) : word;
}

Word wide_addend(const Input& source, uint64_t pair) {
  return source.negated || source.inverted ? Word{~pair} + (source.negated ? 1 : 0) : pair;
}

uint64_t carries(const Operation& op, const LaneInput& in) {
  return op.has(mode_extended) ? uint64_t{in.p} + uint64_t{in.q && op.conditions.size() > 1} : 0;
}

LaneOutput sum_with_flags(const Operation& op, uint64_t sum) {
  return {sum, sum >> 32 != 0, op.has(mode_sets_codes) ? (sum & word_mask) == 0 : sum >> 33 != 0};
}

LaneOutput move(const Operation& /*op*/, const LaneInput& in) { return {in.a}; }

LaneOutput add(const Operation& op, const LaneInput& in) {
  const auto& [a, b, c] = std::tie(op.sources[0], op.sources[1], op.sources[2]);
  if (op.has(mode_wide)) {
    const Word sum = wide_addend(a, in.a) + wide_addend(b, in.b) + wide_addend(c, in.c) + carries(op, in);
    return {low_half(sum), sum >> 64 != 0, sum >> 65 != 0};
  }
  uint64_t first = addend(a, part_of(a, in.a)) + addend(b, part_of(b, in.b));
  if (op.has(mode_left | mode_right)) first = op.has(mode_left) ? first << 16 & word_mask : first >> 16;
  return sum_with_flags(op, first + addend(c, part_of(c, in.c)) + carries(op, in));
}

LaneOutput multiply_add(const Operation& op, const LaneInput& in) {
  const uint64_t product = static_cast<uint64_t>(integer_value(op.sources[0], in.a, op.types[0])) *
                           static_cast<uint64_t>(integer_value(op.sources[1], in.b, op.types[1]));
  if (op.sources[2].pair) {
    const Word sum = product + wide_addend(op.sources[2], in.c) + carries(op, in);
    return {op.has(mode_high) ? low_half(sum) >> 32 : low_half(sum), sum >> 64 != 0};
  }
  const uint64_t word = op.has(mode_high) ? product >> 32 : product & word_mask;
  return sum_with_flags(op, word + addend(op.sources[2], in.c) + carries(op, in));
}

LaneOutput half_multiply_add(const Operation& op, const LaneInput& in) {
  const int64_t a = extend(in.a >> op.sources[0].first_bit, 16, op.types[0].is_signed);
  const int64_t b = extend(in.b >> op.sources[1].first_bit, 16, op.types[1].is_signed);
  const uint64_t product = static_cast<uint64_t>(a * b) << (op.has(mode_left) ? 16 : 0);
  uint64_t c = in.c;
  if (op.variant == addend_low) c &= 0xffff;
  if (op.variant == addend_high) c >>= 16;
  if (op.variant == addend_and_b) c += in.b << 16;
  if (op.variant == addend_signs && a != 0 && b != 0) c -= (a < 0 ? 0x10000 : 0) + (b < 0 ? 0x10000 : 0);
  LaneOutput out = sum_with_flags(op, (product & word_mask) + (c & word_mask) + carries(op, in));
  if (op.has(mode_merges)) out.value = (out.value & 0xffff) | in.b << 16;
  return out;
}

LaneOutput merged_add(const Operation& op, const LaneInput& in) {
  return {((in.a >> op.sources[0].first_bit) + (in.b >> op.sources[1].first_bit)) << 16 | (in.c & 0xffff)};
}

LaneOutput scaled_add(const Operation& op, const LaneInput& in) {
  const uint64_t pair = op.has(mode_sign_extends) ? extend(in.a, 32, true) : in.c << 32 | in.a;
  const uint64_t shifted = pair << (op.amount & 31);
  const uint64_t word = op.has(mode_high) ? shifted >> 32 : shifted & word_mask;
  return sum_with_flags(op, addend(op.sources[0], word) + addend(op.sources[1], in.b) + carries(op, in));
}

LaneOutput dot(const Operation& op, const LaneInput& in) {
  const int bits = op.has(mode_pairs) ? 16 : 8;
  const uint64_t b = op.has(mode_high) ? in.b >> 16 : in.b;
  uint64_t sum = addend(op.sources[2], in.c);
  for (int at = 0; at < 32 / bits; ++at)
    sum += extend(in.a >> at * bits, bits, op.types[0].is_signed) *
           extend(b >> at * 8, 8, op.types[1].is_signed);
  return {sum};
}

LaneOutput absolute(const Operation& /*op*/, const LaneInput& in) {
  return {static_cast<uint64_t>(std::abs(extend(in.a, 32, true)))};
}

Relation order(uint64_t a, uint64_t b, IntegerType type) {
  const uint64_t sign = type.is_signed ? uint64_t{1} << (type.bits - 1) : 0;
  return a == b ? equal : (a ^ sign) < (b ^ sign) ? less : greater;
}

uint64_t pick(const Operation& op, uint64_t a, uint64_t b, bool least) {
  return (order(a, b, op.types[0]) == less) == least ? a : b;
}

LaneOutput extreme(const Operation& op, const LaneInput& in) {
  return {pick(op, pick(op, in.a, in.b, in.p), in.c, in.p)};
}

LaneOutput add_extreme(const Operation& op, const LaneInput& in) {
  return {pick(op, (addend(op.sources[0], in.a) + addend(op.sources[1], in.b)) & word_mask, in.c, in.p)};
}

bool look_up(uint8_t table, bool a, bool b, bool c = false) {
  return (table >> (a * 4 + b * 2 + c * 1) & 1) != 0;
}

LaneOutput logic(const Operation& op, const LaneInput& in) {
  const uint64_t value = apply_table(op.table[0], bits_of(op.sources[0], in.a), bits_of(op.sources[1], in.b),
                                     bits_of(op.sources[2], in.c));
  return {value, look_up(op.table[1], value != 0, in.p), value == 0 && !in.p};
}

LaneOutput shift(const Operation& op, const LaneInput& in) {
  const uint64_t width = op.types[0].bits;
  const uint64_t count = op.has(mode_wraps) ? in.b & (width - 1) : std::min(in.b, width);
  const uint64_t pair = in.c << 32 | in.a;
  const Word widened = op.types[0].is_signed && pair >> 63 != 0 ? Word{UINT64_MAX} << 64 | pair : pair;
  const uint64_t shifted = low_half(op.has(mode_left) ? widened << count : widened >> count);
  return {op.has(mode_high) ? shifted >> 32 : shifted};
}

LaneOutput permute(const Operation& op, const LaneInput& in) {
  static constexpr uint16_t selectors[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
      {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const uint64_t chosen = op.variant == by_selectors ? in.b : selectors[op.variant - forward][in.b & 3];
  uint64_t value = 0;
  for (int at = 0; at < 4; ++at) {
    const uint64_t byte = (in.c << 32 | in.a) >> (chosen >> 4 * at & 7) * 8 & 0xff;
    value |= ((chosen >> 4 * at & 8) == 0 ? byte : (byte >> 7) * 0xff) << 8 * at;
  }
  return {value};
}

int bit_count(const Operation& op, uint64_t count) {
  return static_cast<int>(op.has(mode_wraps) ? count & 31 : std::min<uint64_t>(count, 32));
}

LaneOutput extend_bits(const Operation& op, const LaneInput& in) {
  return {static_cast<uint64_t>(extend(in.a, bit_count(op, in.b), op.types[0].is_signed))};
}

LaneOutput bit_mask(const Operation& op, const LaneInput& in) {
  return {low_ones(bit_count(op, in.b)) << bit_count(op, in.a)};
}

uint64_t reversed(uint64_t word) {
  uint64_t value = 0;
  for (int bit = 0; bit < 32; ++bit) value |= (word >> bit & 1) << (31 - bit);
  return value;
}

// The second source of BFE and BFI holds the first bit and, above it, the count.
int field_start(const LaneInput& in) { return std::min<int>(in.b & 0xff, 32); }
int field_bits(const LaneInput& in) { return std::min<int>(in.b >> 8 & 0xff, 32); }

LaneOutput extract(const Operation& op, const LaneInput& in) {
  const bool is_signed = op.types[0].is_signed;
  const int64_t word = extend(op.has(mode_reversed) ? reversed(in.a) : in.a, 32, is_signed);
  return {static_cast<uint64_t>(extend(word >> field_start(in), field_bits(in), is_signed))};
}

LaneOutput insert(const Operation& /*op*/, const LaneInput& in) {
  const uint64_t mask = low_ones(field_bits(in)) << field_start(in);
  return {(in.a << field_start(in) & mask) | (in.c & ~mask)};
}

LaneOutput population(const Operation& op, const LaneInput& in) {
  return {static_cast<uint64_t>(std::popcount(bits_of(op.sources[0], in.a)))};
}

LaneOutput leading_one(const Operation& op, const LaneInput& in) {
  uint64_t word = bits_of(op.sources[0], in.a);
  if (op.types[0].is_signed && word >> 31 != 0) word ^= word_mask;
  const uint64_t place = static_cast<uint64_t>(std::bit_width(word)) - 1;
  return {op.has(mode_high) && word != 0 ? 31 - place : place, word != 0};
}

LaneOutput reverse(const Operation& /*op*/, const LaneInput& in) { return {reversed(in.a)}; }

LaneOutput select(const Operation& op, const LaneInput& in) {
  constexpr uint64_t sign = 0x80000000;
  const Input& source = op.sources[in.p ? 0 : 1];
  return {((in.p ? in.a : in.b) & ~(source.absolute ? sign : 0)) ^ (source.negated ? sign : 0)};
}

LaneOutput compare(const Operation& op, const LaneInput& in) {
  Relation outcome = order(in.a, in.b, op.types[0]);
  if (outcome == equal && op.has(mode_extended)) {
    if (op.conditions.size() < 3) return decide(op, in.q, in.p);
    // The carry and zero flags of subtracting the lower words.
    outcome = !in.q ? less : in.r ? equal : greater;
  }
  return decide(op, (op.outcomes & outcome) != 0, in.p);
}

LaneOutput compare_select(const Operation& op, const LaneInput& in) {
  return {(op.outcomes & order(in.c, 0, op.types[0])) != 0 ? in.a : in.b};
}

LaneOutput predicate_logic(const Operation& op, const LaneInput& in) {
  const bool p = in.p || in.a >> 31 != 0, q = in.q || in.b >> 31 != 0, r = in.r || in.c >> 31 != 0;
  const bool first = look_up(op.table[0], p, q, r);
  return {first ? word_mask : 0, first, look_up(op.table[1], p, q, r)};
}

LaneOutput resize(const Operation& op, const LaneInput& in) {
  const auto [bits, is_signed] = op.types[0];
  const int64_t value = integer_value(op.sources[0], in.a, op.types[1]);
  if (!op.has(mode_saturates)) return {value & low_ones(bits)};
  const auto most = static_cast<int64_t>(low_ones(bits - (is_signed ? 1 : 0)));
  return {static_cast<uint64_t>(std::clamp<int64_t>(value, is_signed ? -most - 1 : 0, most))};
}

// Calls `visit<function>()`. The function is a template argument so that it is compiled into its caller.
template <class Visit>
auto with_function(Op op, Visit visit) {
  switch (op) {
#define COMPUTED_BY(name, function) \
  case Op::name:                    \
    return visit.template operator()<function>()
#define COMPUTED(name) COMPUTED_BY(name, name)
    COMPUTED(move);
    COMPUTED(add);
    COMPUTED(multiply_add);
    COMPUTED(half_multiply_add);
    COMPUTED(merged_add);
    COMPUTED(scaled_add);
    COMPUTED(dot);
    COMPUTED(absolute);
    COMPUTED(extreme);
    COMPUTED(add_extreme);
    COMPUTED(logic);
    COMPUTED(shift);
    COMPUTED(permute);
    COMPUTED_BY(extend, extend_bits);
    COMPUTED(bit_mask);
    COMPUTED(extract);
    COMPUTED(insert);
    COMPUTED(population);
    COMPUTED(leading_one);
    COMPUTED(reverse);
    COMPUTED(select);
    COMPUTED(compare);
    COMPUTED(compare_select);
    COMPUTED(predicate_logic);
    COMPUTED(resize);
#undef COMPUTED
#undef COMPUTED_BY
    default:
      return visit.template operator()<compute_float>();
  }
}

template <LaneOutput (*Compute)(const Operation&, const LaneInput&)>
[[gnu::flatten]] void each_lane(const Operation& op, const WarpInput& in, WarpOutput& __restrict out) {
  LaneMask first = 0, second = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto source = [&](size_t at) {
      return uint64_t{(*in.words[2 * at + 1])[lane]} << 32 | (*in.words[2 * at])[lane];
    };
    const auto holds = [&](size_t at) { return (in.conditions[at] >> lane & 1) != 0; };
    const LaneOutput result = Compute(op, {source(0), source(1), source(2), holds(0), holds(1), holds(2)});
    out.low[lane] = static_cast<uint32_t>(result.value);
    out.high[lane] = static_cast<uint32_t>(result.value >> 32);
    first |= LaneMask{result.first} << lane;
    second |= LaneMask{result.second} << lane;
  }
  out.first = first;
  out.second = second;
}

}  // namespace

int64_t integer_value(const Input& source, uint64_t raw, IntegerType type) {
  const auto value = static_cast<uint64_t>(extend(raw >> source.first_bit, type.bits, type.is_signed));
  const bool negative = type.is_signed && value >> 63 != 0;
  return static_cast<int64_t>((source.absolute && negative) != source.negated ? -value : value);
}

LaneOutput decide(const Operation& operation, bool holds, bool p) {
  const bool first = look_up(operation.table[0], holds, p);
  return {first ? word_mask : 0, first, look_up(operation.table[1], holds, p)};
}

LaneOutput compute_lane(const Operation& operation, const LaneInput& in) {
  return with_function(operation.op, [&]<auto Compute>() { return Compute(operation, in); });
}

void compute_lanes(const Operation& operation, const WarpInput& in, WarpOutput& out) {
  if (compute_plain_form(operation, in, out)) return;
  with_function(operation.op, [&]<auto Compute>() { each_lane<Compute>(operation, in, out); });
}

}  // namespace warpsmith
