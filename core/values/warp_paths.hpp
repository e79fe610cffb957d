// The lanes of one warp as they part at branches and meet again.
#pragma once

#include "core/values/branches.hpp"
#include "core/values/warp.hpp"

namespace warpsmith {

// Lanes that run together.
struct Path {
  struct Call {
    uint32_t stretch = 0;  // that made it
    double weight = 1;     // of its caller
    friend bool operator==(const Call& a, const Call& b) { return a.stretch == b.stretch; }
  };

  uint32_t stretch = 0;
  LaneMask lanes = 0;
  uint32_t from = no_instruction;  // the block before, in the same function
  uint32_t narrowed_by = no_instruction;
  bool narrowed_by_data = false;
  double weight = 1;  // of the loops around the calls
  std::vector<Call> calls;
};

// The lanes in which the guard and the conditions of a branch all hold.
template <class AnyWarp>
Flag branch_condition(const AnyWarp& warp, const Operation& branch, const Stretch& stretch) {
  Flag condition = warp.flag(branch.guard);
  for (const FlagUse own : branch.conditions) {
    const Flag other = warp.flag(own);
    const LaneMask known_false = (condition.known & ~condition.set) | (other.known & ~other.set);
    condition = {condition.set & other.set, (condition.known & other.known) | known_false};
  }
  if (stretch.if_diverged) condition.set = 0;
  return condition;
}

class WarpPaths {
 public:
  explicit WarpPaths(const KernelAnalysis& analysis) : stretches_(stretches_of(analysis)) {}

  const std::vector<Stretch>& stretches() const { return stretches_; }
  void start(LaneMask threads);
  // Nothing once all lanes have ended.
  std::optional<Path> next();
  // Moves on from the end of the path's stretch, where the lanes `taking` branch. `table_offsets` picks the
  // targets of an indirect branch. Returns false once the path has ended or waits.
  bool leave(Path& path, LaneMask taking, const Lanes& table_offsets, double weight = 1);
  // Lets the path take in lanes that were put aside at the place where it now is, as the author of code
  // without BSYNC expects.
  void rejoin(Path& path);
  // Puts the lanes that branch aside, so that the others go first.
  void put_aside(Path& path, LaneMask taking, const Lanes& table_offsets);
  // Whether it has all the lanes that have not ended.
  bool is_whole(const Path& path) const { return path.lanes == running_; }
  // Whether lanes went where they could not be followed.
  bool lost() const { return lost_; }

 private:
  bool jump(Path& path, const Stretch& stretch, const Lanes& table_offsets, double weight);
  void release();

  const std::vector<Stretch>& stretches_;
  std::vector<Path> ready_, waiting_;
  LaneMask threads_ = 0, running_ = 0;
  bool lost_ = false;
};

// Whether data picks the target of that indirect branch.
inline bool jumps_by_data(const Stretch& stretch, const Lanes& table_offsets, LaneMask lanes) {
  return stretch.targets.size() > 1 &&
         (stretch.table_load == no_instruction || (table_offsets.known & lanes) != lanes);
}

}  // namespace warpsmith
