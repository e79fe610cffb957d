// Decides, at random, the branches whose conditions are not known.
#pragma once

#include <random>
#include <unordered_map>

#include "core/values/sync/slice.hpp"
#include "core/values/warp_paths.hpp"

namespace warpsmith::sync {

// How often a walk goes around the loops whose trip counts are not known.
enum class Length : uint8_t {
  probe,  // twice
  mixed,  // up to three times
  inner,  // long enough for a ring of stages
  outer,  // long enough for a ring of tiles
};

class Guesser {
 public:
  Guesser(const KernelAnalysis& analysis, const Slice& slice);

  void start(uint32_t seed, Length length);
  // Later walks mostly keep to the paths that lead to that instruction, where there is a choice.
  void aim_at(uint32_t instruction);
  // Before the first stretch of other lanes.
  void change_path() { loop_ = no_loop_yet; }
  void enter(const Path& path, const Stretch& stretch) {
    // Within one loop, only its header changes anything.
    if (inside_[stretch.block] != loop_ || path.from == no_instruction) cross_loops(path, stretch);
  }
  bool takes(const Stretch& stretch, const std::vector<Stretch>& stretches);
  // Whether the stretch can leave a loop that has shown all that it will.
  bool must_leave(const Stretch& stretch) const {
    return is_spent_ && stretch.leaves != Stretch::Side::either;
  }
  bool chance(uint32_t percent) { return dice_() % 100 < percent; }
  // For a condition that is not known. It mostly stays as it was, since many never change in a launch.
  bool holds(uint32_t condition, uint32_t percent);
  // See Event::occasion.
  uint8_t occasion() const { return occasion_; }
  // The walk has come to a site for the first time.
  void note_new_site() { ++new_sites_; }

 private:
  static constexpr int no_loop_yet = -2, at_header = -3;
  struct LoopState {
    bool works = false;     // it holds more than waits
    bool is_outer = false;  // it holds another loop that works
    uint32_t entries = 0, iteration = 0, trips = 0;
    // The iterations that it takes to come to all its sites, which is the length of its ring.
    uint32_t period = 0;
    uint32_t spare_trips = 0, new_sites = 0;
  };
  void cross_loops(const Path& path, const Stretch& stretch);
  void enter_loops(const Path& path, uint32_t block);
  uint32_t trips_of(const LoopState& loop) const;

  const FlowGraph& flow_;
  std::vector<LoopState> loops_;
  std::vector<int> inside_;                      // by block: its loop, or at_header
  std::vector<uint32_t> ahead_;                  // by block: the most events on a path from there
  std::vector<bool> leads_to_aim_;               // by block, without going around a loop
  std::unordered_map<uint32_t, bool> outcomes_;  // by condition
  std::minstd_rand dice_;
  Length length_ = Length::probe;
  uint32_t aim_ = no_instruction, new_sites_ = 0;
  int loop_ = no_loop_yet;  // of the last stretch
  bool is_spent_ = false;   // that loop
  uint8_t occasion_ = 0;
};

}  // namespace warpsmith::sync
