#include "core/analysis/flow.hpp"
#include "core/machine/chip.hpp"
#include "core/values/sync/judges.hpp"

namespace warpsmith::sync {

MbarrierJudge::MbarrierJudge(const KernelAnalysis& analysis, const Slice& slice, const Protocol& protocol,
                             std::span<const WarpWalks> warps)
    : protocol_(protocol), warps_(warps) {
  const FlowGraph& flow = analysis.flow();
  std::vector<bool> seen(analysis.kernel().instructions.size()), unsure(seen.size());
  for (uint32_t warp = 0; warp < warps.size(); ++warp) {
    for (const Walk& walk : warps[warp].walks) {
      for (const Event& event : walk.events) {
        if (event.action > Action::fill || event.action == Action::wait || !is_mbarrier(event.channel))
          continue;
        seen[event.instruction] = true;
        // Data may decide how many mbarriers a loop sets up.
        if (!event.exact || (event.action == Action::init && !event.certain &&
                             flow.blocks[flow.block_of[event.instruction]].loop >= 0))
          unsure[event.instruction] = true;
        const auto note = [&](std::map<Channel, First>& firsts) {
          firsts.try_emplace(event.channel, First{event.instruction}).first->second.warps |= 1U << warp;
        };
        const Channel ring = protocol.use(event.channel).ring;
        if (event.action == Action::init) note(inits_);
        if (event.action == Action::arrive) note(arrivals_), signalled_rings_.insert(ring);
        if (event.action == Action::fill)
          filled_rings_.insert(ring);
        else if (event.action != Action::init && event.amount != 0)
          note(announcements_);
      }
    }
  }
  for (const Step& step : slice.steps) {
    const Role role = step.operation.role;
    if (role == Role::tensor_allocate) first_own_address_ = chip(analysis.kernel().arch).first_shared_address;
    if (!step.operation.mbarrier || role == Role::wait || role == Role::expect) continue;
    if (seen[step.instruction] ? !unsure[step.instruction]
                               : !flow.blocks[flow.block_of[step.instruction]].reachable)
      continue;
    const bool arrives =
        role == Role::arrive || role == Role::arrive_and_expect || role == Role::tensor_commit;
    (role == Role::init ? all_inits_ : arrives ? all_arrivals_ : all_fills_) = false;
  }
  // Code that is not here may do any of it.
  if (std::ranges::any_of(flow.blocks, &Block::calls_outside))
    all_inits_ = all_arrivals_ = all_fills_ = false;
}

void MbarrierJudge::judge(uint32_t warp, const Walk& walk, bool leads, Verdicts& verdicts) const {
  std::set<Channel> ready, signalled;
  bool met = false;
  for (const Event& event : walk.events) {
    if (event.action > Action::fill) continue;
    if (!is_mbarrier(event.channel)) {
      met |= event.action == Action::wait;
    } else if (event.action == Action::init) {
      ready.insert(event.channel);
    } else if (event.exact && event.channel >= first_own_address_) {
      const auto init = inits_.find(event.channel);
      if (!leads && init == inits_.end()) continue;
      const bool by_others = init != inits_.end() && (init->second.warps & ~(1U << warp)) != 0;
      judge_init(event, ready.contains(event.channel) || (met && by_others), leads, verdicts);
      if (event.action == Action::arrive) signalled.insert(event.channel);
      // The phase before the first counts as ended.
      if (leads && event.action == Action::wait && event.amount == 0)
        judge_wait(warp, event, signalled.contains(event.channel), verdicts);
    }
  }
}

bool MbarrierJudge::is_stored(Channel mbarrier) const {
  const auto stores_it = [&](const Event& event) {
    return event.action == Action::write && event.background == Background::none &&
           event.span.overlaps({mbarrier, mbarrier + 1});
  };
  const auto [found, fresh] = stored_.try_emplace(mbarrier);
  for (size_t warp = 0; fresh && warp < warps_.size(); ++warp) {
    for (const Walk& walk : warps_[warp].walks) found->second |= std::ranges::any_of(walk.events, stores_it);
  }
  return found->second;
}

void MbarrierJudge::judge_init(const Event& event, bool is_ordered, bool leads, Verdicts& verdicts) const {
  if (!all_inits_) return;
  const auto init = inits_.find(event.channel);
  // A plain store can set one up too.
  if (init == inits_.end() && is_stored(event.channel)) return;
  const uint32_t detail = event.certain ? event.channel + 256 : event.occasion;
  if (init != inits_.end()) verdicts.sound(FaultKind::never_initialised, event, detail);
  if (init == inits_.end())
    verdicts.faulty({.kind = FaultKind::never_initialised,
                     .instruction = event.instruction,
                     .mbarrier = event.channel,
                     .doubt = inits_.empty() ? Doubt::none : Doubt::if_guessed},
                    event, detail);
  else if (is_ordered)
    verdicts.sound(FaultKind::used_before_init, event, detail);
  else
    verdicts.faulty({.kind = FaultKind::used_before_init,
                     .instruction = event.instruction,
                     .other = init->second.instruction,
                     .mbarrier = event.channel,
                     .needs_two_warps = !leads},
                    event, detail);
}

void MbarrierJudge::judge_wait(uint32_t warp, const Event& event, bool signalled, Verdicts& verdicts) const {
  Fault fault{
      .kind = FaultKind::never_signalled, .instruction = event.instruction, .mbarrier = event.channel};
  const Channel ring = protocol_.use(event.channel).ring;
  const auto arrival = arrivals_.find(event.channel), announcement = announcements_.find(event.channel);
  if (all_arrivals_ && !signalled_rings_.contains(ring)) {
    fault.other = event.instruction;
    return verdicts.faulty(fault, event, 0);
  }
  if (all_fills_ && announcement != announcements_.end() && !filled_rings_.contains(ring)) {
    fault.kind = FaultKind::bytes_never_come;
    fault.other = announcement->second.instruction;
    return verdicts.faulty(fault, event, 0);
  }
  if (!all_arrivals_ || arrival == arrivals_.end() || arrival->second.warps != 1U << warp) return;
  fault.kind = FaultKind::signalled_later;
  fault.other = arrival->second.instruction;
  if (signalled)
    verdicts.sound(fault.kind, event, 0);
  else
    verdicts.faulty(fault, event, 0);
}

}  // namespace warpsmith::sync
