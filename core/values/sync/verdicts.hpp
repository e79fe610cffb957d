// Gathers what the walks show of each place, and tells which faults they agree on.
#pragma once

#include <map>
#include <unordered_map>

#include "core/values/sync/faults.hpp"

namespace warpsmith::sync {

// If a path that cannot be taken is as likely as the right one, one place in 2^16 is misjudged.
constexpr uint32_t enough_walks = 16;

// Whether a role has several warps. A block whose size is not stated may be one warp.
enum class Siblings : uint8_t { unknown, likely, present };

class Verdicts {
 public:
  explicit Verdicts(Siblings siblings) : siblings_(siblings) {}

  void start_walk(uint32_t warp) { warp_ = warp, ++walk_; }
  // Verdicts on one instruction are kept apart by `detail`.
  void sound(FaultKind kind, const Event& event, uint32_t detail);
  void faulty(const Fault& fault, const Event& event, uint32_t detail);
  void sound(FaultKind kind, const Event& event) { sound(kind, event, event.occasion); }
  void faulty(const Fault& fault, const Event& event) { faulty(fault, event, event.occasion); }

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
  };
  Tally& tally(FaultKind kind, const Event& event, uint32_t detail);

  // Walks go through the code in order, so neighbours stay neighbours in memory.
  struct InOrder {
    size_t operator()(uint64_t key) const noexcept { return (key >> 34) * 61 + (key & 0x3ffffffff); }
  };

  Siblings siblings_;
  std::unordered_map<uint64_t, Tally, InOrder> tallies_;
  uint32_t warp_ = 0, walk_ = 0;
};

}  // namespace warpsmith::sync
