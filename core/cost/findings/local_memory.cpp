// register-spill and local-memory: values that live on the stack instead of in registers.
#include <fmt/format.h>

#include "core/cost/findings.hpp"
#include "core/cost/spills.hpp"

namespace warpsmith {
namespace {

// The stack is one cause for the whole kernel. It is shown at the line that has most of its traffic.
Suspect on_stack(const TracedLaunch& evidence, const std::vector<const AccessTrace*>& sites,
                 bool prefer_indexed) {
  ByLine<const AccessTrace*> groups;
  for (const AccessTrace* site : sites) groups[evidence.group_of(site->instruction)].push_back(site);
  Suspect suspect;
  double most = -1;
  for (const auto& [line, own] : groups) {
    double traffic = 0;
    for (const AccessTrace* site : own) {
      const bool indexed = site->unknown || site->least != site->most;
      traffic += site->lines * (prefer_indexed && indexed ? 100 : 1);
      suspect.size += site->requests;
    }
    if (traffic > most) suspect.instruction = own[0]->instruction;
    most = std::max(most, traffic);
  }
  suspect.cure = [sites](Workload& load) {
    for (const AccessTrace* site : sites) scale_work(load.instructions[site->instruction], 0);
  };
  return suspect;
}

}  // namespace

void find_local_traffic(const TracedLaunch& evidence, Suspects& out) {
  const std::vector<bool> is_spill = find_spills(evidence.analysis);
  std::vector<const AccessTrace*> spills, arrays;
  bool array_is_read = false;
  for (const AccessTrace& access : evidence.trace.accesses) {
    if (access.space != MemorySpace::local) continue;
    (is_spill[access.instruction] ? spills : arrays).push_back(&access);
    array_is_read |= !is_spill[access.instruction] &&
                     evidence.operations[access.instruction].memory->effect == Effect::load;
  }
  const double warps = evidence.load.blocks * evidence.load.block_warps;
  if (!spills.empty()) {
    Suspect& suspect = out.emplace_back(on_stack(evidence, spills, false));
    suspect.code = "register-spill";
    suspect.problem = fmt::format(
        "The kernel needs more than its {} registers, so each thread stores or reloads values in local "
        "memory {}",
        evidence.needs.registers, amount(suspect.size / warps, "time"));
    suspect.remedy = evidence.needs.registers < 250
                         ? "allow it more registers (loosen __launch_bounds__ or -maxrregcount), or keep "
                           "fewer values at once"
                         : "keep fewer values at once, with smaller tiles, less unrolling or more warps";
  }
  // What is only written is the arguments of a call, such as printf.
  if (!array_is_read) return;
  Suspect& suspect = out.emplace_back(on_stack(evidence, arrays, true));
  suspect.code = "local-memory";
  suspect.problem =
      "An array lies in local memory instead of registers, because an index is not known at compile time or "
      "its address is taken";
  suspect.remedy = "unroll the loops so that every index is a constant, or move the array to shared memory";
}

}  // namespace warpsmith
