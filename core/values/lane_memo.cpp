#include "core/values/lane_memo.hpp"

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith {

uint64_t digest_of(const LaneWords& words) {
  const auto pairs = std::bit_cast<std::array<uint64_t, warp_size / 2>>(words);
  uint64_t state = 0x589965cc75374cc3;
  for (size_t at = 0; at < pairs.size(); at += 2) {
    const Word product = Word{pairs[at] ^ 0xa0761d6478bd642f} * (pairs[at + 1] ^ state);
    state = low_half(product) ^ high_half(product);
  }
  return state | 1;
}

const WarpOutput& LaneMemo::compute(const Operation& operation, const WarpInput& in, uint64_t sources) {
  Digest key = digest(sources, uint64_t{in.conditions[0]} << 32 | in.conditions[1]);
  key = digest(digest(key, in.conditions[2]), reinterpret_cast<uintptr_t>(&operation));
  Entry& entry = entries_[key & (entries_.size() - 1)];
  if (entry.key != key) compute_lanes(operation, in, warp_size, entry.output);
  entry.key = key;
  return entry.output;
}

}  // namespace warpsmith
