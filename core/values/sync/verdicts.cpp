#include "core/values/sync/verdicts.hpp"

#include <set>
#include <utility>

namespace warpsmith::sync {
namespace {

using Cause = std::pair<FaultKind, uint32_t>;

Cause cause_of(const Fault& fault) {
  const bool still_runs = fault.kind >= FaultKind::overwritten && fault.kind <= FaultKind::exited;
  return {still_runs ? FaultKind::overwritten : fault.kind, fault.other};
}

}  // namespace

bool Verdicts::Tally::agreed() const { return certain || (!sound && faulty_walks >= enough_walks); }

bool Verdicts::Tally::is_settled() const {
  return certain || (agreed() && (faulty_walks >= ample_walks || fault.doubt == Doubt::always));
}

void Verdicts::faulty(const Fault& fault, const Event& event, uint32_t detail) {
  if (fault.needs_two_warps && siblings_ == Siblings::unknown) return;
  const uint32_t number = keys_.number(key_of(fault.kind, event, detail));
  if (number == tallies_.size()) tallies_.push_back({.warp = warp_, .fault = fault});
  Tally& own = tallies_[number];
  if (fault.needs_two_warps && siblings_ == Siblings::likely) own.fault.doubt = Doubt::always;
  own.certain |= event.certain && event.exact;
  if (own.last_walk != walk_) ++own.faulty_walks;
  own.last_walk = walk_;
}

void Verdicts::count() {
  if (tallies_.empty()) return;
  for (; counted_tallies_ < tallies_.size(); ++counted_tallies_, counted_sound_ = 0) {
    const uint32_t instruction = keys_.keys()[counted_tallies_] >> instruction_shift;
    has_fault_.resize(std::max<size_t>(has_fault_.size(), instruction + 1));
    has_fault_[instruction] = true;
  }
  for (const uint64_t key : std::span(sound_).subspan(std::exchange(counted_sound_, sound_.size()))) {
    if (key >> instruction_shift >= has_fault_.size() || !has_fault_[key >> instruction_shift]) continue;
    if (const std::optional<uint32_t> number = keys_.find(key)) tallies_[*number].sound = true;
  }
}

std::map<uint32_t, Verdicts::Suspect> Verdicts::suspects() const {
  if (std::ranges::all_of(tallies_, [](const Tally& own) { return own.sound || own.is_settled(); }))
    return {};
  // Only the first fault of each cause and each place is reported, so the others need no more walks. But one
  // that is sure may yet take the place of a doubtful one.
  std::map<std::pair<Cause, bool>, uint32_t> firsts;
  std::set<std::tuple<FaultKind, uint32_t, bool>> places;
  for (const Tally& own : tallies_) {
    for (const bool sure : {false, true}) {
      if (!own.is_settled() || (sure && own.fault.doubt != Doubt::none)) continue;
      uint32_t& first = firsts.try_emplace({cause_of(own.fault), sure}, UINT32_MAX).first->second;
      first = std::min(first, own.fault.instruction);
      places.emplace(own.fault.kind, own.fault.instruction, sure);
    }
  }
  std::map<uint32_t, Suspect> warps;
  for (const Tally& own : tallies_) {
    const bool sure = own.fault.doubt == Doubt::none;
    if (own.sound || own.is_settled() || places.contains({own.fault.kind, own.fault.instruction, sure}))
      continue;
    const auto first = firsts.find({cause_of(own.fault), sure});
    if (first != firsts.end() && first->second <= own.fault.instruction) continue;
    // Every walk gets to an exit, but not by way of that access.
    const uint32_t aim = own.fault.kind == FaultKind::exited ? own.fault.other : own.fault.instruction;
    Suspect& best = warps[own.warp];
    if (std::pair(own.faulty_walks, best.instruction) > std::pair(best.agreeing, aim))
      best = {aim, own.faulty_walks};
  }
  return warps;
}

std::vector<Fault> Verdicts::agreed() const {
  std::vector<std::pair<uint64_t, Fault>> found;
  for (size_t number = 0; number < tallies_.size(); ++number) {
    const Tally& own = tallies_[number];
    if (!own.agreed()) continue;
    Doubt& doubt = found.emplace_back(keys_.keys()[number], own.fault).second.doubt;
    if (own.certain && doubt == Doubt::if_guessed) doubt = Doubt::none;
  }
  std::ranges::sort(found, {}, [](const auto& own) { return own.first; });
  // One missing wait leaves a whole run of instructions unprotected, and the first stands for them.
  std::set<std::pair<FaultKind, uint32_t>> causes, places;
  std::vector<Fault> faults;
  for (const auto& [key, fault] : found) {
    const bool new_cause = causes.insert(cause_of(fault)).second;
    if (places.emplace(fault.kind, fault.instruction).second && new_cause) faults.push_back(fault);
  }
  return faults;
}

}  // namespace warpsmith::sync
