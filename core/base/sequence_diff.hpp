// Lining up two sequences, as diff does.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpsmith {

struct Match {
  uint32_t before = 0;
  uint32_t after = 0;
};

// Pairs of equal items, ascending on both sides. As many as can be, unless the sequences differ in thousands
// of items: then it settles for fewer, so that time stays linear.
std::vector<Match> align(std::span<const uint32_t> before, std::span<const uint32_t> after);
// The places of a longest subsequence that rises.
std::vector<uint32_t> longest_rising(std::span<const uint32_t> values);

}  // namespace warpsmith
