// The rules. Each follows the walks of a warp, and gives its verdicts.
#pragma once

#include <functional>

#include "core/values/sync/protocol.hpp"
#include "core/values/sync/slice.hpp"
#include "core/values/sync/verdicts.hpp"

namespace warpsmith::sync {

// Takes the number of one of its warp's walks.
using WalkJudge = std::function<void(size_t)>;

// Data is read only once it has come, and written only once it has been read.
WalkJudge buffer_judge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts);
// A warp leaves alone what its own background accesses still use, and fences its stores for them.
WalkJudge background_judge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts);

// An mbarrier is initialised before it is used, and something arrives where a warp waits.
class MbarrierJudge {
 public:
  MbarrierJudge(const KernelAnalysis& analysis, const Slice& slice, const Protocol& protocol);
  // Of a warp that does not lead, only the order of its uses and the initialisation is judged.
  void judge(uint32_t warp, const Walk& walk, Verdicts& verdicts) const;

 private:
  struct First {
    uint32_t instruction = 0;
    WarpMask warps = 0;  // none if there is no such instruction
  };
  struct Mbarrier {
    First init, arrival, announcement;
    bool ring_signalled = false, ring_filled = false;  // for the first of a ring
    mutable std::optional<bool> stored;
  };
  bool is_stored(Channel mbarrier) const;
  void judge_init(const Event& event, bool is_ordered, bool leads, Verdicts& verdicts) const;
  void judge_wait(uint32_t warp, const Event& event, bool signalled, Verdicts& verdicts) const;

  const Protocol& protocol_;
  const Survey& survey_;
  std::vector<Mbarrier> mbarriers_;  // by channel
  bool any_init_ = false;
  // The driver sets up mbarriers below this, with which two blocks agree on their tensor memory.
  uint32_t first_own_address_ = 0;
  // Whether the walks have seen all such instructions, at addresses that are sure.
  bool all_inits_ = true, all_arrivals_ = true, all_fills_ = true;
};

}  // namespace warpsmith::sync
