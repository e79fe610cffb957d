#include "core/values/sync/verdicts.hpp"

#include <set>

namespace warpsmith::sync {

bool Verdicts::Tally::agreed() const { return certain || (!sound && faulty_walks >= enough_walks); }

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
  std::vector<bool> has_fault((std::ranges::max(keys_.keys()) >> instruction_shift) + 1);
  for (const uint64_t key : keys_.keys()) has_fault[key >> instruction_shift] = true;
  for (const uint64_t key : sound_) {
    if (key >> instruction_shift >= has_fault.size() || !has_fault[key >> instruction_shift]) continue;
    if (const std::optional<uint32_t> number = keys_.find(key)) tallies_[*number].sound = true;
  }
}

std::map<uint32_t, Verdicts::Suspect> Verdicts::suspects() const {
  std::map<uint32_t, Suspect> warps;
  for (const Tally& own : tallies_) {
    if (own.sound || own.agreed()) continue;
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
    const bool still_runs = fault.kind >= FaultKind::overwritten && fault.kind <= FaultKind::exited;
    const bool new_cause =
        causes.emplace(still_runs ? FaultKind::overwritten : fault.kind, fault.other).second;
    if (places.emplace(fault.kind, fault.instruction).second && new_cause) faults.push_back(fault);
  }
  return faults;
}

}  // namespace warpsmith::sync
