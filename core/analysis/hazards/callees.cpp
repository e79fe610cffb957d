#include "core/analysis/hazards/callees.hpp"

#include "core/analysis/dataflow.hpp"

namespace warpsmith {

std::vector<uint8_t> waits_in_callees(const Steps& steps) {
  const FlowGraph& flow = steps.flow;
  const auto is_return = [](Edge edge) { return edge.kind == EdgeKind::ret; };
  std::vector<uint8_t> on_return(flow.blocks.size(), all_scoreboards);
  if (std::ranges::none_of(flow.blocks, [&](const Block& block) {
        return std::ranges::any_of(block.successors, is_return);
      })) {
    return on_return;
  }
  std::vector<uint8_t> within(flow.blocks.size());
  for (uint32_t index = 0; index < steps.size(); ++index)
    within[flow.block_of[index]] |= steps.control(index).wait_mask;
  for (const uint32_t index : steps.asynchronous()) within[flow.block_of[index]] |= steps[index].waits.mask;
  // Since the start of the routine: where each block starts, and where it ends.
  std::vector<uint8_t> before(flow.blocks.size(), all_scoreboards), after = before;
  before[0] = 0;
  sweep_until_settled(flow, [&](uint32_t number, auto again) {
    const Block& block = flow.blocks[number];
    const auto narrow = [&](uint32_t next, uint8_t waited) {
      if ((before[next] & ~waited) != 0) again(next);
      before[next] &= waited;
    };
    after[number] = before[number] | within[number];
    for (const Edge edge : block.successors) {
      if (edge.kind == EdgeKind::call) {
        narrow(edge.block, 0);
        if (number + 1 < flow.blocks.size()) narrow(number + 1, after[number] | on_return[number + 1]);
      } else if (edge.kind == EdgeKind::ret) {
        on_return[edge.block] &= after[number];
        narrow(edge.block, after[edge.block - 1] | on_return[edge.block]);
      } else {
        narrow(edge.block, after[number]);
      }
    }
  });
  return on_return;
}

RegisterBits used_in_callees(const Steps& steps) {
  std::vector<uint32_t> starts;
  for (const Block& block : steps.flow.blocks) {
    for (const Edge edge : block.successors) {
      if (edge.kind == EdgeKind::call) starts.push_back(edge.block);
    }
  }
  RegisterBits used;
  const std::vector<bool> called = blocks_from(steps.flow, std::move(starts), true);
  for (size_t number = 0; number < called.size(); ++number) {
    const Block& block = steps.flow.blocks[number];
    for (uint32_t index = block.begin; called[number] && index < block.end; ++index) {
      if (steps[index].boundary) return used.set();
      for (const Access& access : steps.accesses(index)) {
        for (int part = 0; part < access.count; ++part) used.set(location_of(access.first) + part);
      }
    }
  }
  return used;
}

}  // namespace warpsmith
