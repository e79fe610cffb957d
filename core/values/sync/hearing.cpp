#include "core/values/sync/hearing.hpp"

namespace warpsmith::sync {

Hearing::Hearing(const KernelAnalysis& analysis, const Slice& slice, const Survey& survey, Siblings siblings)
    : protocol_(survey),
      verdicts_(siblings),
      mbarriers_(analysis, slice, protocol_),
      judges_(survey.warps.size()) {
  for (uint32_t warp = 0; warp < survey.warps.size(); ++warp) {
    if (survey.warps[warp].leads) {
      judges_[warp].push_back(buffer_judge(protocol_, warp, verdicts_));
      judges_[warp].push_back(background_judge(protocol_, warp, verdicts_));
    }
    for (size_t walk = 0; walk < survey.warps[warp].walks.size(); ++walk) hear(warp, walk);
  }
  verdicts_.count();
}

bool Hearing::hear_last(const Survey& survey, uint32_t warp) {
  const std::vector<Walk>& walks = survey.warps[warp].walks;
  if (!walks.back().firsts.empty() || survey.channel_count() != protocol_.survey().channel_count())
    return false;
  is_complete_ = false;
  protocol_.admit(survey, warp);
  hear(warp, walks.size() - 1);
  verdicts_.count();
  return true;
}

void Hearing::hear(uint32_t warp, size_t walk) {
  verdicts_.start_walk(warp, walk);
  mbarriers_.judge(warp, protocol_.survey().warps[warp].walks[walk], verdicts_);
  for (const WalkJudge& judge : judges_[warp]) judge(walk);
}

}  // namespace warpsmith::sync
