// Gathers what the walks show of each place, and tells which faults they agree on.
#pragma once

#include <map>
#include <utility>

#include "core/base/numbering.hpp"
#include "core/values/sync/faults.hpp"

namespace warpsmith::sync {

// If a path that cannot be taken is as likely as the right one, one place in 2^16 is misjudged.
constexpr uint32_t enough_walks = 16;
// The right path may be the rarer one, so a place that walks readily get to is tried this often.
constexpr uint32_t ample_walks = 40;

// Whether a role has several warps. A block whose size is not stated may be one warp.
enum class Siblings : uint8_t { unknown, likely, present };

class Verdicts {
 public:
  explicit Verdicts(Siblings siblings) : siblings_(siblings) {}

  void start_walk(uint32_t warp, uint32_t walk) { warp_ = warp, walk_ = walk + 1; }
  // Verdicts on one instruction are kept apart by `detail`.
  void sound(FaultKind kind, const Event& event, uint32_t detail) {
    // Most verdicts come again and again.
    const uint64_t key = key_of(kind, event, detail);
    if (std::exchange(recent_[key * 0x9e3779b97f4a7c15 >> 53], key) != key) sound_.push_back(key);
  }
  void faulty(const Fault& fault, const Event& event, uint32_t detail);
  void sound(FaultKind kind, const Event& event) { sound(kind, event, event.occasion); }
  void faulty(const Fault& fault, const Event& event) { faulty(fault, event, event.occasion); }
  // Comes after some walks, and before the questions below.
  void count();

  struct Suspect {
    uint32_t instruction = 0;
    uint32_t agreeing = 0;  // walks
  };
  // For each warp that has shown a fault, though not often enough: the one on which most walks agree.
  std::map<uint32_t, Suspect> suspects() const;
  std::vector<Fault> agreed() const;

 private:
  struct Tally {
    uint32_t warp = 0;
    bool sound = false, certain = false;
    uint32_t faulty_walks = 0, last_walk = 0;
    Fault fault;

    bool agreed() const;
    bool is_settled() const;  // it needs no more walks
  };
  uint64_t key_of(FaultKind kind, const Event& event, uint32_t detail) const {
    return uint64_t{event.instruction} << instruction_shift | uint64_t{detail & 0xffffff} << 10 | warp_ << 4 |
           static_cast<uint32_t>(kind);
  }

  static constexpr int instruction_shift = 34;
  Siblings siblings_;
  Numbering<uint64_t> keys_;  // of the faults
  std::vector<Tally> tallies_;
  std::vector<uint64_t> sound_;  // nearly all are at places that never show a fault
  std::vector<uint64_t> recent_ = std::vector<uint64_t>(2048, UINT64_MAX);  // of those
  size_t counted_tallies_ = 0, counted_sound_ = 0;
  std::vector<bool> has_fault_;  // by instruction
  uint32_t warp_ = 0, walk_ = 0;
};

}  // namespace warpsmith::sync
