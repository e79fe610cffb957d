#include "core/values/sync/verdicts.hpp"

#include <set>

namespace warpsmith::sync {

bool Verdicts::Tally::agreed() const { return certain || (!sound && faulty_walks >= enough_walks); }

Verdicts::Tally& Verdicts::tally(FaultKind kind, const Event& event, uint32_t detail) {
  Tally& own = tallies_[uint64_t{event.instruction} << 34 | uint64_t{detail & 0xffffff} << 10 | warp_ << 4 |
                        static_cast<uint32_t>(kind)];
  own.warp = warp_;
  return own;
}

void Verdicts::sound(FaultKind kind, const Event& event, uint32_t detail) {
  tally(kind, event, detail).sound = true;
}

void Verdicts::faulty(const Fault& fault, const Event& event, uint32_t detail) {
  if (fault.needs_two_warps && siblings_ == Siblings::unknown) return;
  Tally& own = tally(fault.kind, event, detail);
  if (own.faulty_walks == 0) own.fault = fault;
  if (fault.needs_two_warps && siblings_ == Siblings::likely) own.fault.doubt = Doubt::always;
  own.certain |= event.certain && event.exact;
  if (own.last_walk != walk_) ++own.faulty_walks;
  own.last_walk = walk_;
}

std::map<uint32_t, Verdicts::Suspect> Verdicts::suspects() const {
  std::map<uint32_t, Suspect> warps;
  for (const auto& [key, own] : tallies_) {
    if (own.faulty_walks == 0 || own.sound || own.agreed()) continue;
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
  for (const auto& [key, own] : tallies_) {
    if (!own.agreed()) continue;
    Doubt& doubt = found.emplace_back(key, own.fault).second.doubt;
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
