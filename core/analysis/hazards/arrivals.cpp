// A warpgroup MMA takes its registers at the WARPGROUP.ARRIVE before it, so nothing else may use them in
// between.
#include <array>
#include <bitset>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {
namespace {

// The blocks that hold an MMA, or lead to one with no arrival in between. Those are few.
std::vector<bool> blocks_before_mmas(const Steps& steps) {
  const FlowGraph& flow = steps.flow;
  std::vector<bool> chosen(flow.blocks.size()), arrives(flow.blocks.size());
  std::vector<uint32_t> open;  // an MMA can follow their start with no arrival
  for (const uint32_t index : steps.asynchronous()) {
    const uint32_t block = flow.block_of[index];
    if (steps[index].always(AsyncRole::warpgroup_arrive)) arrives[block] = true;
    if (steps[index].traits->async != AsyncRole::warpgroup_mma || chosen[block]) continue;
    chosen[block] = true;
    if (!arrives[block]) open.push_back(block);
  }
  while (!open.empty()) {
    const Block& block = flow.blocks[open.back()];
    open.pop_back();
    for (const Edge edge : block.predecessors) {
      if (!chosen[edge.block] && !arrives[edge.block]) open.push_back(edge.block);
      chosen[edge.block] = true;
    }
  }
  return chosen;
}

std::vector<Hazard> missing_arrivals_in(const Steps& steps, const std::vector<bool>& blocks) {
  std::vector<Hazard> found;
  using Registers = std::bitset<first_uniform_location>;
  // Since the last arrival: what other instructions have touched, and what they have written.
  using Touched = std::array<Registers, 2>;
  std::vector<Touched> before(steps.flow.blocks.size());
  std::array<std::array<std::pair<uint32_t, int8_t>, first_uniform_location>, 2> last{};
  sweep_until_settled(steps.flow, [&](uint32_t number, auto again) {
    if (!blocks[number]) return;
    const Block& block = steps.flow.blocks[number];
    Touched touched = before[number];
    Condition arrived;  // the guard of an arrival since which only MMAs have used general registers
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Step& step = steps[index];
      const bool multiplies = step.traits->async == AsyncRole::warpgroup_mma;
      if (step.traits->async == AsyncRole::warpgroup_arrive) {
        if (step.always(AsyncRole::warpgroup_arrive)) touched = {};
        if (step.guard.exists()) arrived = step.guard;
        continue;
      }
      if ((arrived.predicate_bit() & step.predicates_written) != 0) arrived = {};
      if (multiplies && arrived.exists() && step.guard == arrived) continue;
      for (const Access& access : steps.accesses(index)) {
        if (access.first.file != RegisterFile::general) continue;
        const Location end = std::min<Location>(access.first.number + access.count, first_uniform_location);
        for (Location reg = access.first.number; reg < end; ++reg) {
          for (int kind = 0; !multiplies && kind <= (access.write ? 1 : 0); ++kind) {
            touched[kind].set(reg);
            last[kind][reg] = {index, access.operand};
            arrived = {};
          }
          const int kind = touched[1][reg] ? 1 : 0;
          if (!multiplies || !touched[access.write ? 0 : 1][reg]) continue;
          found.push_back({.kind = HazardKind::warpgroup_not_arrived,
                           .dependence = dependence_of(kind == 1, access.write),
                           .producer = last[kind][reg].first,
                           .consumer = index,
                           .reg = register_at(reg),
                           .producer_operand = last[kind][reg].second,
                           .consumer_operand = access.operand,
                           .origin = Origin::published});
          touched = {};
        }
      }
    }
    for (const Edge edge : block.successors) {
      for (size_t kind = 0; kind < touched.size(); ++kind) {
        if ((touched[kind] & ~before[edge.block][kind]).any()) again(edge.block);
        before[edge.block][kind] |= touched[kind];
      }
    }
  });
  return found;
}

}  // namespace

void find_missing_arrivals(const Steps& steps, Hazards& out) {
  if (!steps.has(AsyncRole::warpgroup_mma) || missing_arrivals_in(steps, blocks_before_mmas(steps)).empty())
    return;
  // The other blocks bear only on which producer a hazard names.
  std::ranges::copy(missing_arrivals_in(steps, std::vector(steps.flow.blocks.size(), true)),
                    std::back_inserter(out.hazards));
}

}  // namespace warpsmith
