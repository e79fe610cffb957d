#include "core/values/sync/surveyor.hpp"

#include "core/analysis/flow.hpp"

namespace warpsmith::sync {
namespace {

// The walks in a row that may show nothing new. Half as many miss 1% more of the waits that are left out.
constexpr size_t usual_patience = 6, aimed_patience = 2;
constexpr uint64_t survey_work = 600'000;

}  // namespace

Surveyor::Surveyor(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment,
                   bool block_is_stated)
    : analysis_(analysis),
      slice_(slice),
      walker_(analysis, slice, environment),
      warps_((volume(environment.block()) + warp_size - 1) / warp_size),
      block_is_stated_(block_is_stated),
      work_bound_(survey_work) {
  for (const Step& step : slice.steps) {
    if (step.role == Role::tile_load) tile_loads_.push_back(step.instruction);
  }
  for (uint32_t warp = 0; warp < warps_.size(); ++warp) find_role(warp);
  // A role that one warp has alone is easy to miss by chance.
  for (int round = 0; round < 3; ++round) {
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
      if (!warps_[warp].leads && misses_copies(warp)) find_role(warp);
    }
  }
  seek_stores();
}

bool Surveyor::deepen() {
  const uint64_t before = work();
  work_bound_ = before + survey_work;
  for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
    if (warps_[warp].leads && warps_[warp].walks.back().guessed) explore(warp);
  }
  return work() != before;
}

void Surveyor::walk_towards(uint32_t warp, uint32_t instruction) {
  walker_.aim_at(instruction);
  walk(warp);
}

bool Surveyor::is_fresh(const Walk& walk) const {
  return !std::ranges::all_of(walk.firsts, [&](uint32_t instruction) { return is_reached(instruction); });
}

// Returns whether it reached an instruction that no walk had.
bool Surveyor::add(uint32_t warp, Walk walk) {
  const bool fresh = is_fresh(walk);
  walker_.recorder().note_reached(walk);
  warps_[warp].walks.push_back(std::move(walk));
  return fresh;
}

bool Surveyor::walk(uint32_t warp) {
  constexpr std::array lengths{Length::mixed, Length::inner, Length::outer, Length::inner};
  return add(warp, walker_.walk(warp, ++seed_, lengths[warps_[warp].walks.size() % lengths.size()]));
}

void Surveyor::find_role(uint32_t warp) {
  WarpWalks& own = warps_[warp];
  own.leads = shows_new_role(warp) || (may_have_missed_role(warp) && shows_new_role(warp));
  if (own.leads && own.walks.back().guessed) explore(warp);
  // Or it does the same as another, but for the waits.
  const auto does = [&](Action action) {
    return std::ranges::any_of(own.walks[0].events, [&](const Event& event) {
      return event.action == action && (action == Action::read || is_mbarrier(event.channel));
    });
  };
  own.leads |= block_is_stated_ && warp == 1 && does(Action::read) && !does(Action::wait);
}

// Whether the warp gets somewhere that no leader does, with the same guesses.
bool Surveyor::shows_new_role(uint32_t warp) {
  Walk probe = walker_.walk(warp, ++seed_, Length::probe);
  for (uint32_t other = 0; other < warps_.size() && probe.guessed && is_fresh(probe); ++other) {
    if (warps_[other].leads) add(other, walker_.walk(other, seed_, Length::probe));
  }
  return add(warp, std::move(probe));
}

// After a probe that showed nothing new. One that has worked in another warp's role has found its own.
bool Surveyor::may_have_missed_role(uint32_t warp) const {
  const Walk& probe = warps_[warp].walks.back();
  const auto works = [](const Event& event) { return event.background != Background::none; };
  return probe.guessed && (std::ranges::none_of(probe.events, works) || walker_.has_own_way(warp));
}

bool Surveyor::misses_copies(uint32_t warp) const {
  std::vector<bool> open;
  for (const uint32_t instruction : tile_loads_) {
    if (is_reached(instruction) || walker_.work() >= survey_work) continue;
    if (open.empty()) open = walker_.open_blocks(warp);
    if (open[analysis_.flow().block_of[instruction]]) return true;
  }
  return false;
}

// Also aims at what lies between the places that the role has reached.
void Surveyor::explore(uint32_t warp) {
  walker_.aim_at(no_instruction);
  walk_while_fruitful(warp, usual_patience);
  uint32_t first = no_instruction, last = 0;
  for (const Walk& own : warps_[warp].walks) {
    for (const Event& event : own.events) {
      if (event.action < Action::fill || event.action > Action::write) continue;
      first = std::min(first, event.instruction);
      last = std::max(last, event.instruction);
    }
  }
  const std::vector<uint32_t>& block_of = analysis_.flow().block_of;
  const std::vector<bool> open = walker_.open_blocks(warp);
  uint32_t tried = no_instruction;
  for (const Step& step : slice_.steps) {
    const Role role = step.role;
    if (step.instruction < first || step.instruction > last || is_reached(step.instruction) ||
        role == Role::none || role == Role::wait || role == Role::access || role == Role::exit ||
        block_of[step.instruction] == tried || !open[block_of[step.instruction]])
      continue;
    tried = block_of[step.instruction];
    walker_.aim_at(step.instruction);
    walk_while_fruitful(warp, aimed_patience);
  }
  walker_.aim_at(no_instruction);
}

void Surveyor::walk_while_fruitful(uint32_t warp, size_t patience) {
  for (size_t left = patience; left > 0 && walker_.work() < work_bound_;)
    left = walk(warp) ? patience : left - 1;
}

// A kernel may have several endings, of which a parameter picks one. Each is tried with short walks of the
// role that gets nearest before it.
void Surveyor::seek_stores() {
  uint32_t nearest = 0;
  std::vector<uint32_t> roles(analysis_.kernel().instructions.size());
  for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
    for (const Walk& own : warps_[warp].walks) {
      for (const Event& event : own.events) {
        if (warps_[warp].leads && roles[event.instruction] == 0) roles[event.instruction] = warp + 1;
      }
    }
  }
  for (const Step& step : slice_.steps) {
    if (roles[step.instruction] != 0) nearest = roles[step.instruction];
    if (step.role != Role::tile_store || nearest == 0 || is_reached(step.instruction)) continue;
    walker_.aim_at(step.instruction);
    for (int tries = 0; tries < 4 && !is_reached(step.instruction) && walker_.work() < 2 * survey_work;
         ++tries)
      add(nearest - 1, walker_.walk(nearest - 1, ++seed_, Length::probe));
  }
  walker_.aim_at(no_instruction);
}

}  // namespace warpsmith::sync
