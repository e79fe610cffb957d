#include "core/values/plain_forms.hpp"

namespace warpsmith {
namespace {

template <class Compute>
LaneWords words_of(Compute compute) {
  LaneWords words;
  for (int lane = 0; lane < warp_size; ++lane) words[lane] = compute(lane);
  return words;
}

template <class Holds>
LaneMask lanes_where(Holds holds) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < warp_size; ++lane) lanes |= lane_bits[lane] & -static_cast<uint32_t>(holds(lane));
  return lanes;
}

bool is_whole(const Input& source) {
  return !source.pair && !source.absolute && source.bits == 0 && source.first_bit == 0;
}
// A source's sign is applied by flipping these bits, and then adding 1 if it is negated.
uint32_t flipped(const Input& source) { return everywhere(source.negated || source.inverted); }

bool sum(const Operation& op, const WarpInput& in, WarpOutput& out) {
  if (op.modes != 0 || std::ranges::any_of(op.flags, [](uint8_t flag) { return flag != true_flag; }))
    return false;
  const LaneWords &a = *in.words[0], &b = *in.words[2], &c = *in.words[4];
  const auto& [first, second, third] = std::tie(op.sources[0], op.sources[1], op.sources[2]);
  const uint32_t flip_a = flipped(first), flip_b = flipped(second), flip_c = flipped(third);
  const uint32_t ones = uint32_t{first.negated} + uint32_t{second.negated};
  const uint32_t one_c = uint32_t{third.negated}, count = op.amount & 31;
  if (op.op == Op::add) {
    out.low = words_of([&](int lane) {
      return (a[lane] ^ flip_a) + (b[lane] ^ flip_b) + (c[lane] ^ flip_c) + ones + one_c;
    });
  } else if (op.op == Op::scaled_add) {
    out.low = words_of([&](int lane) { return (a[lane] << count ^ flip_a) + (b[lane] ^ flip_b) + ones; });
  } else if (op.types[0].bits == 32 && op.types[1].bits == 32 && ones == 0) {
    out.low = words_of([&](int lane) { return a[lane] * b[lane] + (c[lane] ^ flip_c) + one_c; });
  } else {
    return false;
  }
  return true;
}

bool logic(const Operation& op, const WarpInput& in, WarpOutput& out) {
  if (std::ranges::any_of(op.sources, &Input::inverted)) return false;
  const LaneWords &a = *in.words[0], &b = *in.words[2], &c = *in.words[4];
  const uint8_t table = op.table[0];
  out.low = words_of([&](int lane) { return apply_table(table, a[lane], b[lane], c[lane]); });
  if (op.flags.empty()) return true;
  const LaneMask not_zero = lanes_where([&](int lane) { return out.low[lane] != 0; });
  out.first = apply_table(op.table[1], not_zero, in.conditions[0], 0);
  out.second = ~not_zero & ~in.conditions[0];
  return true;
}

bool shift(const Operation& op, const WarpInput& in, WarpOutput& out) {
  const LaneWords &low = *in.words[0], &counts = *in.words[2], &high = *in.words[4];
  const uint32_t count = counts[0];
  if (count == 0 || count >= 32 || op.types[0].bits < 32 || !op.flags.empty() ||
      lanes_where([&](int lane) { return counts[lane] != count; }) != 0)
    return false;
  const uint32_t left = op.has(mode_left) ? count : 32 - count;
  if (op.has(mode_left) == op.has(mode_high))
    out.low = words_of([&](int lane) { return high[lane] << left | low[lane] >> (32 - left); });
  else if (op.has(mode_left))
    out.low = words_of([&](int lane) { return low[lane] << count; });
  else if (op.types[0].is_signed)
    out.low = words_of([&](int lane) { return static_cast<int32_t>(high[lane]) >> count; });
  else
    out.low = words_of([&](int lane) { return high[lane] >> count; });
  return true;
}

bool select(const Operation& op, const WarpInput& in, WarpOutput& out) {
  if (op.sources[0].negated || op.sources[1].negated || !op.flags.empty()) return false;
  const LaneWords &a = *in.words[0], &b = *in.words[2];
  const LaneMask first = in.conditions[0];
  out.low = words_of([&](int lane) {
    return a[lane] ^ ((a[lane] ^ b[lane]) & -static_cast<uint32_t>((first & lane_bits[lane]) == 0));
  });
  return true;
}

bool compare(const Operation& op, const WarpInput& in, WarpOutput& out) {
  if (op.types[0].bits != 32 || op.result_count != 0 || op.conditions.size() > 2) return false;
  const LaneWords &a = *in.words[0], &b = *in.words[2];
  const uint32_t sign = op.types[0].is_signed ? 0x80000000 : 0;
  const LaneMask below = lanes_where([&](int lane) { return (a[lane] ^ sign) < (b[lane] ^ sign); });
  const LaneMask same = lanes_where([&](int lane) { return a[lane] == b[lane]; });
  const auto outcome = [&](Relation relation) { return everywhere((op.outcomes & relation) != 0); };
  const LaneMask holds = (below & outcome(less)) | (~below & ~same & outcome(greater)) |
                         (same & (op.has(mode_extended) ? in.conditions[1] : outcome(equal)));
  out.first = apply_table(op.table[0], holds, in.conditions[0], 0);
  out.second = apply_table(op.table[1], holds, in.conditions[0], 0);
  return true;
}

bool predicate_logic(const Operation& op, const WarpInput& in, WarpOutput& out) {
  if (op.result_count != 0 || !std::ranges::all_of(op.sources, &Input::is_zero)) return false;
  const auto [p, q, r] = in.conditions;
  out.first = apply_table(op.table[0], p, q, r);
  out.second = apply_table(op.table[1], p, q, r);
  return true;
}

}  // namespace

bool compute_plain_form(const Operation& operation, const WarpInput& in, WarpOutput& out) {
  if (operation.result_count > 1 || !std::ranges::all_of(operation.sources, is_whole)) return false;
  switch (operation.op) {
    case Op::move:
      out.low = *in.words[0];
      return operation.flags.empty();
    case Op::add:
    case Op::scaled_add:
    case Op::multiply_add:
      return sum(operation, in, out);
    case Op::logic:
      return logic(operation, in, out);
    case Op::shift:
      return shift(operation, in, out);
    case Op::select:
      return select(operation, in, out);
    case Op::compare:
      return compare(operation, in, out);
    case Op::predicate_logic:
      return predicate_logic(operation, in, out);
    default:
      return false;
  }
}

}  // namespace warpsmith
