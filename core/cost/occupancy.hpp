// How many registers a kernel needs, and how many of its warps fit on one multiprocessor.
#pragma once

#include <optional>
#include <string_view>

#include "core/analysis/locations.hpp"

namespace warpsmith {

// Kernel::registers if it has them, else what its highest register needs.
int register_count(const Kernel& kernel, const AccessTable& accesses);

struct Occupancy {
  int warps = 0;  // resident on one multiprocessor
  int most_warps = 0;
  std::string_view limit;  // "registers", "shared memory", "blocks", or empty at full occupancy

  int percent() const { return most_warps == 0 ? 0 : 100 * warps / most_warps; }
};
// With no block size, the best that any block size reaches.
Occupancy occupancy(Arch arch, int registers, uint32_t shared_bytes, std::optional<int> block_threads = {});

}  // namespace warpsmith
