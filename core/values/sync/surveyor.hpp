// Chooses the walks that show which roles the warps have, and all that each role does.
#pragma once

#include "core/values/sync/walker.hpp"

namespace warpsmith::sync {

class Surveyor {
 public:
  // Takes the first survey.
  Surveyor(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment,
           bool block_is_stated);

  // Walks each role further, since a protocol that is learnt from too few walks can make a fault up. Returns
  // false if no role has a guess.
  bool deepen();
  // One more walk, which mostly keeps to the paths that lead to that instruction.
  void walk_towards(uint32_t warp, uint32_t instruction);

  // It lasts until the next walk.
  Survey survey() const { return walker_.recorder().survey(warps_); }
  uint64_t work() const { return walker_.work(); }

 private:
  bool is_reached(uint32_t instruction) const { return walker_.recorder().is_reached(instruction); }
  bool is_fresh(const Walk& walk) const;
  bool add(uint32_t warp, Walk walk);
  bool walk(uint32_t warp);

  void find_role(uint32_t warp);
  bool shows_new_role(uint32_t warp);
  bool may_have_missed_role(uint32_t warp) const;
  bool misses_copies(uint32_t warp) const;
  void explore(uint32_t warp);
  void walk_while_fruitful(uint32_t warp, size_t patience);
  void seek_stores();

  const KernelAnalysis& analysis_;
  const Slice& slice_;
  Walker walker_;
  std::vector<WarpWalks> warps_;
  std::vector<uint32_t> tile_loads_;
  bool block_is_stated_;
  uint64_t work_bound_;
  uint32_t seed_ = 0;
};

}  // namespace warpsmith::sync
