// How the lanes of one access fall on the banks of shared memory, or on the sectors of global memory.
#pragma once

#include "core/values/warp.hpp"

namespace warpsmith {

constexpr uint32_t shared_banks = 32, bank_bytes = 4, sector_bytes = 32, line_bytes = 128;

struct LanePattern {
  std::array<uint64_t, warp_size> addresses{};
  LaneMask lanes = 0;  // those that take part
  uint32_t bytes = 4;  // of each

  // From each lane's address to the next one's, if most have the same.
  std::optional<int64_t> stride() const;
  // The most lanes that name one address.
  int most_on_one_address() const;
};

// Passes over the banks, or sectors, as Nsight Compute counts them on Hopper. tools/twins/micro has the
// evidence.
struct PatternCost {
  int units = 0;
  int ideal = 0;
};

PatternCost shared_cost(const LanePattern& pattern, const MemoryOperation& memory);
// The passes of an LDGSTS that goes through L1, whose banks count too.
PatternCost cached_copy_cost(const LanePattern& to, const LanePattern& from);

struct BypassCost {
  PatternCost passes, sectors;
};
BypassCost bypassing_copy_cost(const LanePattern& to, const LanePattern& from);

// Ascending, each once.
using Sectors = SmallList<uint64_t, warp_size>;
Sectors sectors_of(const LanePattern& pattern);
PatternCost global_cost(const LanePattern& pattern, const Sectors& sectors);

}  // namespace warpsmith
