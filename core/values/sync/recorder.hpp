// Writes down the events of the walks, and numbers their sites and mbarriers.
//
// Accesses that follow each other are taken as a run. Those that overlap become one event, which the first
// stands for, and a run that comes again with the same registers is not worked out again.
#pragma once

#include <utility>

#include "core/base/numbering.hpp"
#include "core/values/sync/guesser.hpp"
#include "core/values/sync/memo_warp.hpp"
#include "core/values/sync/step_events.hpp"

namespace warpsmith::sync {

inline bool joins_runs(Role role) {
  return role == Role::access || role == Role::warpgroup_mma || role == Role::tensor_mma;
}

class Recorder {
 public:
  Recorder(const KernelAnalysis& analysis, const Slice& slice, MemoWarp& warp, Guesser& guesser);

  void start_walk();
  // A step that has a role runs in those lanes. Its events are given to `instruction`.
  void add(uint32_t step, LaneMask lanes, uint32_t instruction);
  // Those of a step that has a role.
  std::span<const Slot> inputs_of(uint32_t step) const { return slots_of(reads_[step]); }

  // Steps of a run that are kept, to be added again at once.
  struct Part {
    Range members;
    Digest key = 0;

    bool empty() const { return members.begin == members.end; }
  };
  // The part is what `add_steps()` adds, all of which must join runs.
  template <class AddSteps>
  Part keep_part(AddSteps add_steps) {
    const Digest key = std::exchange(key_, 0);
    const size_t ranges = run_.size();
    const uint32_t first = members_.size();
    add_steps();
    const Part part{{first, static_cast<uint32_t>(members_.size())}, digest(key_, 0)};
    key_ = key;
    run_.resize(ranges);
    kept_members_ = members_.size();
    kept_values_ = values_.size();
    add(part);
    return part;
  }
  void add(const Part& part) {
    if (part.empty()) return;
    key_ = extended(key_, part.key);
    run_.push_back(part.members);
  }

  void add(uint32_t instruction, Action action, Channel channel = no_channel, uint32_t amount = 0);
  // Due at the end of each stretch.
  void end_run() {
    if (!run_.empty()) record_run();
  }
  void note_guess() {
    if (!walk_.guessed) end_run(), walk_.guessed = true;
  }
  // Nothing more is written down. That is so too after an address that makes no sense.
  void end_walk() { end_run(), has_ended_ = true; }
  bool has_ended() const { return has_ended_; }
  const Walk& walk() const { return walk_; }

  // Whether an instruction has given an event in a walk that was handed to note_reached().
  bool is_reached(uint32_t instruction) const { return reached_[instruction]; }
  void note_reached(const Walk& walk);
  // It lasts until the next walk.
  Survey survey(std::span<const WarpWalks> warps) const;

  size_t memo_size() const { return drafts_.size() + members_.size(); }
  void forget_runs();

 private:
  static constexpr uint32_t no_site = UINT32_MAX;
  struct Reads {
    uint32_t first = 0;  // in `slots_`
    uint8_t count = 0;
    bool joins_runs = false;
  };
  struct Member {
    uint32_t step = 0;
    LaneMask lanes = 0;
    uint32_t instruction = 0;
    uint32_t first_value = 0;
  };
  struct KnownRun {
    Range drafts;
    Range instructions;  // those that gave events, until all are reached
  };
  struct FirstWrite {
    uint32_t walk = 0;
    Span span;
  };
  struct SiteHash {
    size_t operator()(const Site& site) const noexcept {
      return (uint64_t{site.span.begin} << 32 | site.instruction) + site.channel * 0x10001000 +
             uint64_t{site.span.end} * 0x3010000 + uint64_t{site.first.begin} * 0x50000;
    }
  };

  std::span<const Slot> slots_of(const Reads& reads) const {
    return {slots_.data() + reads.first, reads.count};
  }
  void record_run();
  void replay(KnownRun& run);
  KnownRun learn_run();
  void learn_member(const Member& member, size_t first_draft);
  bool join_earlier(const Draft& draft, size_t first, size_t end);
  bool admit(Draft& draft);
  void record(Event& event);
  void find_site(Event& event, Span first);

  const KernelAnalysis& analysis_;
  const Slice& slice_;
  MemoWarp& warp_;
  Guesser& guesser_;
  std::vector<Reads> reads_;  // by step
  std::vector<Slot> slots_;

  std::vector<Member> members_;
  std::vector<Value> values_;  // that the members read
  size_t kept_members_ = 0, kept_values_ = 0;
  std::vector<Range> run_;  // of members
  Digest key_ = 0;

  DigestMap<KnownRun> known_runs_;
  std::vector<Draft> drafts_;
  std::vector<uint32_t> instructions_;

  Numbering<uint32_t> mbarriers_;
  Numbering<Site, SiteHash> sites_;
  std::vector<uint32_t> last_walks_;      // by site
  std::vector<FirstWrite> first_writes_;  // by instruction
  std::vector<bool> reached_;
  bool counts_from_zero_ = false;  // the kernel uses the memory that is meant for the driver

  Walk walk_;
  uint32_t walk_number_ = 0;
  bool has_ended_ = false;
};

}  // namespace warpsmith::sync
