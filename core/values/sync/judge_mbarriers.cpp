#include "core/analysis/flow.hpp"
#include "core/machine/chip.hpp"
#include "core/values/sync/judges.hpp"

namespace warpsmith::sync {

MbarrierJudge::MbarrierJudge(const KernelAnalysis& analysis, const Slice& slice, const Protocol& protocol)
    : protocol_(protocol), survey_(protocol.survey()), mbarriers_(survey_.channel_count()) {
  const std::span<const WarpWalks> warps = survey_.warps;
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
        const auto note = [&](First& first) {
          first = {first.warps == 0 ? event.instruction : first.instruction, first.warps | 1U << warp};
        };
        Mbarrier &own = mbarriers_[event.channel], &ring = mbarriers_[protocol.use(event.channel).ring];
        if (event.action == Action::init) note(own.init), any_init_ = true;
        if (event.action == Action::arrive) note(own.arrival), ring.ring_signalled = true;
        if (event.action == Action::fill)
          ring.ring_filled = true;
        else if (event.action != Action::init && event.amount != 0)
          note(own.announcement);
      }
    }
  }
  for (const Step& step : slice.steps) {
    const Role role = step.role;
    if (role == Role::tensor_allocate) first_own_address_ = chip(analysis.kernel().arch).first_shared_address;
    if (role == Role::none || !step.sync->mbarrier || role == Role::wait || role == Role::expect) continue;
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

void MbarrierJudge::judge(uint32_t warp, const Walk& walk, Verdicts& verdicts) const {
  struct State {
    bool ready = false, signalled = false;
  };
  std::vector<State> states(mbarriers_.size());
  const bool leads = survey_.warps[warp].leads;
  bool met = false;
  for (const Event& event : walk.events) {
    if (event.action > Action::fill) continue;
    State& state = states[event.channel];
    if (!is_mbarrier(event.channel)) {
      met |= event.action == Action::wait;
    } else if (event.action == Action::init) {
      state.ready = true;
    } else if (event.exact && survey_.address_of(event.channel) >= first_own_address_) {
      const WarpMask initialisers = mbarriers_[event.channel].init.warps;
      if (!leads && initialisers == 0) continue;
      judge_init(event, state.ready || (met && (initialisers & ~(1U << warp)) != 0), leads, verdicts);
      state.signalled |= event.action == Action::arrive;
      // The phase before the first counts as ended.
      if (leads && event.action == Action::wait && event.amount == 0)
        judge_wait(warp, event, state.signalled, verdicts);
    }
  }
}

bool MbarrierJudge::is_stored(Channel mbarrier) const {
  std::optional<bool>& stored = mbarriers_[mbarrier].stored;
  const uint32_t address = survey_.address_of(mbarrier);
  if (!stored) {
    stored = std::ranges::any_of(survey_.sites, [&](const Site& site) {
      return site.action == Action::write && site.background == Background::none &&
             site.span.overlaps({address, address + 1});
    });
  }
  return *stored;
}

void MbarrierJudge::judge_init(const Event& event, bool is_ordered, bool leads, Verdicts& verdicts) const {
  if (!all_inits_) return;
  const First init = mbarriers_[event.channel].init;
  const uint32_t address = survey_.address_of(event.channel);
  const uint32_t detail = event.certain ? address + 256 : event.occasion;
  if (init.warps == 0) {
    // A plain store can set one up too.
    if (is_stored(event.channel)) return;
    return verdicts.faulty({.kind = FaultKind::never_initialised,
                            .instruction = event.instruction,
                            .mbarrier = address,
                            .doubt = any_init_ ? Doubt::if_guessed : Doubt::none},
                           event, detail);
  }
  verdicts.sound(FaultKind::never_initialised, event, detail);
  if (is_ordered) return verdicts.sound(FaultKind::used_before_init, event, detail);
  verdicts.faulty({.kind = FaultKind::used_before_init,
                   .instruction = event.instruction,
                   .other = init.instruction,
                   .mbarrier = address,
                   .needs_two_warps = !leads},
                  event, detail);
}

void MbarrierJudge::judge_wait(uint32_t warp, const Event& event, bool signalled, Verdicts& verdicts) const {
  const auto faulty = [&](FaultKind kind, uint32_t other) {
    verdicts.faulty({.kind = kind,
                     .instruction = event.instruction,
                     .other = other,
                     .mbarrier = survey_.address_of(event.channel)},
                    event, 0);
  };
  const Mbarrier &own = mbarriers_[event.channel], &ring = mbarriers_[protocol_.use(event.channel).ring];
  if (all_arrivals_ && !ring.ring_signalled) return faulty(FaultKind::never_signalled, event.instruction);
  if (all_fills_ && own.announcement.warps != 0 && !ring.ring_filled)
    return faulty(FaultKind::bytes_never_come, own.announcement.instruction);
  if (!all_arrivals_ || own.arrival.warps != 1U << warp) return;
  if (signalled)
    verdicts.sound(FaultKind::signalled_later, event, 0);
  else
    faulty(FaultKind::signalled_later, own.arrival.instruction);
}

}  // namespace warpsmith::sync
