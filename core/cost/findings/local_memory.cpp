// register-spill and local-memory: values that live on the stack instead of in registers.
#include <fmt/format.h>

#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"
#include "core/cost/spills.hpp"

namespace warpsmith {
namespace {

using Sites = std::vector<const AccessTrace*>;

// The stack is one cause for the whole kernel.
Suspect on_stack(const Sites& sites) {
  Suspect suspect;
  for (const AccessTrace* site : sites) suspect.size += site->requests;
  suspect.cure = [sites](Workload& load) {
    for (const AccessTrace* site : sites) scale_work(load.instructions[site->instruction], 0);
  };
  return suspect;
}

// The line with most of the traffic, where an index is not constant.
uint32_t indexed_access(const TracedLaunch& evidence, const Sites& sites) {
  std::map<std::pair<SourceLine, int>, double> traffic;
  for (const AccessTrace* site : sites)
    traffic[evidence.group_of(site->instruction)] +=
        site->lines * (site->unknown || site->least != site->most ? 100 : 1);
  return (*std::ranges::max_element(
              sites, {},
              [&](const AccessTrace* site) { return traffic[evidence.group_of(site->instruction)]; }))
      ->instruction;
}

// The line of a spill is that of whatever stood next to it. The line to look at is the one that fills the
// most registers, in the loop that spills most.
uint32_t crowding_instruction(const TracedLaunch& evidence, const Sites& sites) {
  const FlowGraph& flow = evidence.analysis.flow();
  const auto loop_of = [&](uint32_t index) { return flow.blocks[flow.block_of[index]].loop; };
  std::map<int, double> traffic;
  for (const AccessTrace* site : sites) traffic[loop_of(site->instruction)] += site->lines;
  const int loop = std::ranges::max_element(traffic, {}, &std::pair<const int, double>::second)->first;
  std::map<SourceLine, std::pair<int, uint32_t>> filled;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    const InstructionWork& work = evidence.load.instructions[index];
    if (loop_of(index) != loop || work.executed == 0 || work.region == local_region ||
        evidence.lines[index].line == 0)
      continue;
    const bool is_data = evidence.trace.instructions[index].on_data || evidence.operations[index].memory;
    filled.try_emplace(evidence.lines[index], 0, index).first->second.first +=
        evidence.operations[index].result_count * (is_data ? 4 : 1);
  }
  if (!filled.empty())
    return std::ranges::max_element(filled, {}, [](const auto& line) { return line.second.first; })
        ->second.second;
  return (*std::ranges::find(sites, loop,
                             [&](const AccessTrace* site) { return loop_of(site->instruction); }))
      ->instruction;
}

}  // namespace

void find_local_traffic(const TracedLaunch& evidence, Suspects& out) {
  const std::vector<bool> is_spill = find_spills(evidence.analysis);
  Sites spills, arrays;
  bool array_is_read = false;
  for (const AccessTrace& access : evidence.trace.accesses) {
    if (access.space != MemorySpace::local) continue;
    (is_spill[access.instruction] ? spills : arrays).push_back(&access);
    array_is_read |= !is_spill[access.instruction] &&
                     evidence.operations[access.instruction].memory->effect == Effect::load;
  }
  const double warps = evidence.load.blocks * evidence.load.block_warps;
  if (!spills.empty()) {
    Suspect& suspect = out.emplace_back(on_stack(spills));
    suspect.instruction = crowding_instruction(evidence, spills);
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
  Suspect& suspect = out.emplace_back(on_stack(arrays));
  suspect.instruction = indexed_access(evidence, arrays);
  suspect.code = "local-memory";
  suspect.problem =
      "An array lies in local memory instead of registers, because an index is not known at compile time or "
      "its address is taken";
  suspect.remedy = "unroll the loops so that every index is a constant, or move the array to shared memory";
}

}  // namespace warpsmith
