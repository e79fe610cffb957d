// Runs the slice for one warp, along a path that is guessed where it is not known.
#pragma once

#include <map>

#include "core/values/sync/passages.hpp"

namespace warpsmith::sync {

class Walker {
 public:
  Walker(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment);

  Walk walk(uint32_t warp_index, uint32_t seed, Length length);
  void aim_at(uint32_t instruction) { guesser_.aim_at(instruction); }
  uint64_t work() const { return work_; }
  // By block: false where the warp cannot get, since a branch on the way has always gone the other way
  // unguessed.
  std::vector<bool> open_blocks(uint32_t warp_index) const;
  // Whether it has gone some way at a branch that no other warp has, or could have.
  bool has_own_way(uint32_t warp_index) const;
  Recorder& recorder() { return recorder_; }
  const Recorder& recorder() const { return recorder_; }

 private:
  struct Try {
    uint32_t instruction = 0;
    uint32_t address = 0;
  };
  struct HandedWord {
    uint32_t instruction = 0;
    uint32_t value = 0;
    bool known = false;
  };
  // Of a branch: those that a warp has taken, or could have.
  struct Sides {
    bool taken = false, not_taken = false;
  };
  // What a walk needs of a stretch.
  struct Leg {
    uint32_t landing = 0;  // the stretch at which a whole warp may go on instead
    Range moves;
    uint32_t work = 0;
    const Operation* branch = nullptr;  // null if the stretch always goes on with the next
  };
  // Some steps of a stretch.
  struct Move {
    enum class Kind : uint8_t { arithmetic, passage, other };

    Kind kind = Kind::other;
    uint8_t waits = 0;  // for scoreboards
    Range steps;
    uint32_t passage = 0;
  };

  void find_spin(const Stretch& loop, const Operation& branch);
  void add_moves(const Stretch& stretch);
  void follow(Path& path);
  void run_passage(Range steps);
  void run_move(const Move& move, const Stretch& stretch, LaneMask lanes);
  bool leave(Path& path, const Stretch& stretch, const Leg& leg);
  LaneMask lanes_taking(const Path& path, const Stretch& stretch, const Operation& branch);
  void run_step(uint32_t at, const Stretch& stretch, LaneMask path);
  LaneMask lanes_running(const Operation& operation, Role role, LaneMask path);
  void pin(FlagUse use, bool holds, LaneMask lanes);
  void settle(const Step& step, uint8_t flag, uint32_t percent, LaneMask lanes);
  void compute(uint32_t at, LaneMask lanes);
  void access_memory(const Operation& operation, LaneMask lanes);
  Value take_over(uint32_t address, uint32_t bytes);
  void hand_over(const Step& step, LaneMask lanes);
  void drain(const Step& step);
  void try_wait(uint32_t at, LaneMask lanes);

  const KernelAnalysis& analysis_;
  const Slice& slice_;
  WarpPaths paths_;
  Guesser guesser_;
  MemoWarp warp_;
  Recorder recorder_;
  Passages passages_;
  std::vector<Leg> legs_;  // by stretch
  std::vector<Move> moves_;
  std::vector<bool> spins_;  // by step: it is a wait that is tried until it succeeds
  uint32_t first_address_;
  Lanes table_offsets_;
  std::map<uint32_t, HandedWord> handed_;  // by address; it lasts from walk to walk
  uint64_t work_ = 0, work_limit_ = 0;
  std::vector<std::vector<Sides>> sides_;  // by warp and block

  Sides* own_sides_ = nullptr;
  std::vector<Try> failed_waits_;  // since the last event
  std::optional<uint32_t> role_address_;
  uint8_t counting_ = 0;  // scoreboards that have a group to count
  LaneMask running_ = 0;
};

}  // namespace warpsmith::sync
