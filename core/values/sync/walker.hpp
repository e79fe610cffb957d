// Runs the slice for one warp, and records its events.
#pragma once

#include <map>

#include "core/base/numbering.hpp"
#include "core/values/sync/event.hpp"
#include "core/values/sync/guesser.hpp"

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
  // It lasts until the next walk.
  Survey survey(std::span<const WarpWalks> warps) const;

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
  struct SiteHash {
    size_t operator()(const Site& site) const noexcept {
      return (uint64_t{site.span.begin} << 32 | site.instruction) + site.channel * 0x10001000 +
             uint64_t{site.span.end} * 0x3010000 + uint64_t{site.first.begin} * 0x50000;
    }
  };
  // Of a branch: those that a warp has taken, or could have.
  struct Sides {
    bool taken = false, not_taken = false;
  };
  struct FirstWrite {
    uint32_t walk = 0;
    Span span;
  };

  void follow(Path& path);
  LaneMask lanes_taking(const Path& path, const Stretch& stretch);
  LaneMask lanes_running(const Operation& operation, Role role, LaneMask path);
  void pin(FlagUse use, bool holds, LaneMask lanes);
  void settle_packed_predicates(const Step& step, LaneMask lanes);
  void compute(const Step& step, const Warp::Sources& sources, LaneMask lanes);
  void access_memory(const Operation& operation, LaneMask lanes);
  void access_stack(const Operation& operation, LaneMask lanes);
  Lanes take_over(uint32_t address, uint32_t bytes);

  void drain(const Step& step);
  void perform(const Step& step, LaneMask lanes);
  void try_wait(const Step& step, LaneMask lanes);
  void touch(const Step& step, LaneMask lanes, Background background);
  void hand_over(const Step& step, LaneMask lanes);
  void fill(const Step& step, LaneMask lanes);
  void signal(const Step& step, LaneMask lanes, Action action, Background background = Background::none);
  bool has_strayed(bool address_is_absurd);
  void commit(const Step& step, Background background, Channel counter);
  std::optional<uint32_t> amount(const Step& step, LaneMask lanes);
  Event& add(const Step& step, Action action, Channel channel = no_channel);
  Channel channel_at(uint32_t address) { return first_mbarrier + mbarriers_.number(address); }
  void find_site(Event& event, FirstWrite& first);

  const KernelAnalysis& analysis_;
  const Slice& slice_;
  WarpPaths paths_;
  Guesser guesser_;
  Warp warp_;
  std::vector<Warp::Sources> sources_;  // by step
  std::vector<Location> written_;       // the registers that a walk may change
  uint32_t first_address_;
  Lanes table_offsets_, scratch_;
  std::map<uint32_t, HandedWord> handed_;  // by address; it lasts from walk to walk
  bool counts_from_zero_ = false;          // the kernel uses the memory that is meant for the driver
  uint64_t work_ = 0, work_limit_ = 0;
  Numbering<uint32_t> mbarriers_;
  Numbering<Site, SiteHash> sites_;
  uint32_t walk_number_ = 0;
  std::vector<uint32_t> last_walks_;      // by site
  std::vector<FirstWrite> first_writes_;  // by step

  std::vector<std::vector<Sides>> sides_;  // by warp and block

  Walk walk_;
  uint32_t warp_index_ = 0;
  std::vector<Try> failed_waits_;  // since the last event
  std::optional<uint32_t> role_address_;
  uint8_t counting_ = 0;  // scoreboards that have a group to count
  LaneMask running_ = 0;
};

}  // namespace warpsmith::sync
