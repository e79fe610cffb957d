// Learns the protocol from the walks so far, and hands each walk to the judges.
#pragma once

#include "core/values/sync/judges.hpp"

namespace warpsmith::sync {

class Hearing {
 public:
  Hearing(const KernelAnalysis& analysis, const Slice& slice, const Survey& survey, Siblings siblings);

  // Judges one more walk of that warp by the protocol as it stands, which is far quicker than learning it
  // anew. Returns false, and does nothing, if the walk has come to code or an mbarrier that no other had.
  bool hear_last(const Survey& survey, uint32_t warp);
  // Whether the protocol was learnt from all the walks.
  bool is_complete() const { return is_complete_; }
  const Verdicts& verdicts() const { return verdicts_; }

 private:
  void hear(uint32_t warp, size_t walk);

  Protocol protocol_;
  Verdicts verdicts_;
  MbarrierJudge mbarriers_;
  std::vector<std::vector<WalkJudge>> judges_;  // by warp
  bool is_complete_ = true;
};

}  // namespace warpsmith::sync
