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

// The same for many lanes. Each source is a lower and an upper word.
struct WarpInput {
  std::array<const LaneWords*, 6> words{};
  std::array<LaneMask, 3> conditions{};
};

struct WarpOutput {
  LaneWords low, high;
  LaneMask first = 0, second = 0;
};

// Computes the first `lanes` lanes. Not for operations that look at other lanes, at memory or at all
// predicates.
void compute_lanes(const Operation& operation, const WarpInput& in, int lanes, WarpOutput& out);
bool is_float(Op op);
// The source as a signed or unsigned number of that type, with its sign and part applied.
int64_t integer_value(const Input& source, uint64_t raw, IntegerType type);
LaneOutput compute_float(const Operation& operation, const LaneInput& in);
// The result of a comparison with that outcome.
LaneOutput decide(const Operation& operation, bool holds, bool p);

}  // namespace warpsmith
