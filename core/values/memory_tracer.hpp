// Runs loads, stores and atomics for a trace: counts what they touch, and gives loads their results.
#pragma once

#include "core/values/trace.hpp"

namespace warpsmith {

// How many executions one stands for.
struct Weight {
  double all = 1;
  double in_loop = 1;  // the part of that from the iterations skipped in its own loop
};

class MemoryTracer {
 public:
  MemoryTracer(const Environment& environment, size_t instructions, double l1_lines);

  void start_block() { ++block_; }
  void start_warp();
  void execute(uint32_t index, const Operation& operation, Warp& warp, LaneMask path, Weight weight);
  void scale(double factor);
  std::vector<AccessTrace> finish();

 private:
  struct Site {
    AccessTrace trace;
    uint64_t last_address = 0;
    uint32_t last_warp = 0;
    uint64_t step = sector_bytes;  // from one iteration to the next
  };
  struct CachedSector {
    uint64_t sector = 0;
    uint32_t block = 0, warp = 0;
    double used_at = 0;
  };

  Site& site(uint32_t index, MemorySpace space);
  void count_global(Site& site, const MemoryOperation& memory, const LanePattern& pattern, Weight weights,
                    std::optional<PatternCost> cost = {});
  Site& visit(uint32_t index, MemorySpace space, const LanePattern& pattern, LaneMask known);
  void copy(uint32_t index, const Operation& operation, const Warp& warp, LaneMask lanes, Weight weight);
  uint32_t loaded_stand_in(MemorySpace space, uint64_t address, uint32_t bytes) const;
  void load(const Operation& operation, Warp& warp, const LanePattern& pattern, MemorySpace space,
            LaneMask known) const;

  const Environment& environment_;
  double l1_lines_;
  std::vector<Site> sites_;
  std::vector<std::array<int32_t, 3>> site_of_;  // by instruction and space
  std::vector<CachedSector> cache_;
  double lines_filled_ = 0;  // the cache's clock
  uint32_t last_store_ = 0;
  uint64_t last_stored_sector_ = 0;
  uint32_t block_ = 0, warp_ = 0;
};

}  // namespace warpsmith
