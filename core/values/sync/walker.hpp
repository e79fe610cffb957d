// Runs the slice for one warp, and records its events.
#pragma once

#include <map>

#include "core/values/sync/event.hpp"
#include "core/values/sync/guesser.hpp"

namespace warpsmith::sync {

class Walker {
 public:
  Walker(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment);

  Walk walk(uint32_t warp_index, uint32_t seed, Length length);
  void aim_at(uint32_t instruction) { guesser_.aim_at(instruction); }
  uint64_t work() const { return work_; }

 private:
  struct Try {
    uint32_t instruction = 0;
    uint64_t address = 0;
  };
  struct HandedWord {
    uint32_t instruction = 0;
    uint32_t value = 0;
    bool known = false;
  };

  void follow(Path& path);
  LaneMask lanes_taking(const Path& path, const Stretch& stretch);
  LaneMask lanes_running(const Operation& operation, Role role, LaneMask path);
  void pin(FlagUse use, bool holds, LaneMask lanes);
  void settle_packed_predicates(const Step& step, LaneMask lanes);
  void compute(const Step& step, LaneMask lanes);
  void access_memory(const Operation& operation, LaneMask lanes);

  void drain(const Step& step);
  void perform(const Step& step, LaneMask lanes);
  void try_wait(const Step& step, LaneMask lanes);
  void touch(const Step& step, LaneMask lanes, Background background);
  void hand_over(const Step& step, LaneMask lanes);
  void fill(const Step& step, LaneMask lanes);
  void signal(const Step& step, LaneMask lanes, Action action, Background background = Background::none);
  bool has_strayed(bool address_is_absurd);
  void commit(const Step& step, Background background, Channel counter);
  std::optional<uint32_t> amount(const Step& step, LaneMask lanes) const;
  Event& add(const Step& step, Action action, Channel channel = 0);

  const KernelAnalysis& analysis_;
  const std::vector<Operation>& operations_;
  const Slice& slice_;
  WarpPaths paths_;
  Guesser guesser_;
  LaneMemo memo_;
  Warp warp_;
  uint32_t first_address_;
  Lanes table_offsets_;
  std::map<uint32_t, HandedWord> handed_;  // by address; it lasts from walk to walk
  bool counts_from_zero_ = false;          // the kernel uses the memory that is meant for the driver
  uint64_t work_ = 0, work_limit_ = 0;

  Walk walk_;
  std::vector<Try> failed_waits_;  // since the last event
  std::optional<uint32_t> role_address_;
  uint8_t counting_ = 0;  // scoreboards that have a group to count
  LaneMask running_ = 0;
  uint32_t block_ = 0;
};

}  // namespace warpsmith::sync
