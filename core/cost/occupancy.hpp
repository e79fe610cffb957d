// How many registers a kernel needs, and how many of its warps fit on one multiprocessor. The rules are those
// of the toolkit's cuda_occupancy.h.
#pragma once

#include <optional>
#include <string_view>

#include "core/analysis/kernel_analysis.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

// The count that its cubin records, or would record.
int register_count(const Kernel& kernel, const AccessTable& accesses);

// What one block takes.
struct BlockNeeds {
  int registers = 0;
  uint32_t shared_bytes = 0;
  std::optional<int> threads;  // without it, the best size up to `most_threads`
  int most_threads = 1024;
  int barriers = 0;
};
// As far as the kernel says: with no dynamic shared memory.
BlockNeeds block_needs(const KernelAnalysis& analysis);

struct Occupancy {
  int warps = 0;  // resident on one multiprocessor
  int most_warps = 0;
  std::string_view limit;  // "registers", "shared memory", "blocks", "barriers", or empty at full occupancy
  int blocks = 0;

  int percent() const { return most_warps == 0 ? 0 : 100 * warps / most_warps; }
};
Occupancy occupancy(Arch arch, const BlockNeeds& needs);

}  // namespace warpsmith
