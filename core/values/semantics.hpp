// What an operation computes in one lane.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith {

// The values of Operation::variant.
enum Rounding : uint8_t { to_nearest, downward, upward, toward_zero };
enum Addend : uint8_t { addend_whole, addend_low, addend_high, addend_and_b, addend_signs };
enum Permutation : uint8_t {
  by_selectors,
  forward,
  backward,
  replicate_8,
  clamp_left,
  clamp_right,
  replicate_16
};
enum Voting : uint8_t { vote_all, vote_any, vote_equal };
enum Shuffling : uint8_t { shuffle_index, shuffle_up, shuffle_down, shuffle_butterfly };
enum Reduction : uint8_t { reduce_and, reduce_or, reduce_xor, reduce_sum, reduce_min, reduce_max };

// The sources are raw: the operation applies their signs and parts.
struct LaneInput {
  uint64_t a = 0, b = 0, c = 0;
  bool p = false, q = false, r = false;
};

struct LaneOutput {
  uint64_t value = 0;
  bool first = false, second = false;  // the predicates, or the carry and zero flags
};

constexpr int warp_size = 32;
using LaneMask = uint32_t;
constexpr LaneMask all_lanes = ~LaneMask{0};
using LaneWords = std::array<uint32_t, warp_size>;

// With these in place of shifts, the compiler works on several lanes at once.
inline constexpr LaneWords lane_bits = [] {
  LaneWords bits{};
  for (int lane = 0; lane < warp_size; ++lane) bits[lane] = 1U << lane;
  return bits;
}();
constexpr LaneMask everywhere(bool holds) { return holds ? all_lanes : 0; }

// A truth table of three inputs, applied to each bit.
constexpr uint32_t apply_table(uint8_t table, uint32_t a, uint32_t b, uint32_t c) {
  const auto row = [&](int bit) { return -static_cast<uint32_t>(table >> bit & 1); };
  const auto choose = [](uint32_t by, uint32_t set, uint32_t clear) { return clear ^ (by & (set ^ clear)); };
  return choose(a, choose(b, choose(c, row(7), row(6)), choose(c, row(5), row(4))),
                choose(b, choose(c, row(3), row(2)), choose(c, row(1), row(0))));
}

// The same for many lanes. Each source is a lower and an upper word.
struct WarpInput {
  std::array<const LaneWords*, 6> words{};
  std::array<LaneMask, 3> conditions{};
};

struct WarpOutput {
  LaneWords low, high;
  LaneMask first = 0, second = 0;
};

// These two are not for operations that look at other lanes, at memory or at all predicates.
LaneOutput compute_lane(const Operation& operation, const LaneInput& in);
void compute_lanes(const Operation& operation, const WarpInput& in, WarpOutput& out);
constexpr bool is_float(Op op) { return op >= Op::to_float; }
// The source as a signed or unsigned number of that type, with its sign and part applied.
int64_t integer_value(const Input& source, uint64_t raw, IntegerType type);
LaneOutput compute_float(const Operation& operation, const LaneInput& in);
// The result of a comparison with that outcome.
LaneOutput decide(const Operation& operation, bool holds, bool p);

}  // namespace warpsmith
