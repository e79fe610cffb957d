// A warpgroup MMA sees what other instructions wrote to its registers only after WARPGROUP.ARRIVE.
#include <array>
#include <bitset>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"

namespace warpsmith {

void find_missing_arrivals(const Steps& steps, Hazards& out) {
  if (!steps.has(AsyncRole::warpgroup_mma)) return;
  using Registers = std::bitset<first_uniform_location>;
  std::vector<Registers> before(steps.flow.blocks.size());
  std::array<std::pair<uint32_t, int8_t>, first_uniform_location> last_write{};
  sweep_until_settled(steps.flow, [&](uint32_t number, auto again) {
    const Block& block = steps.flow.blocks[number];
    Registers written = before[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const AsyncRole role = steps[index].traits->async;
      if (role == AsyncRole::warpgroup_arrive) written.reset();
      for (const Access& access : steps.accesses(index)) {
        if (access.first.file != RegisterFile::general) continue;
        const Location end = std::min<Location>(access.first.number + access.count, written.size());
        for (Location reg = access.first.number; reg < end; ++reg) {
          if (role != AsyncRole::warpgroup_mma && access.write) {
            written.set(reg);
            last_write[reg] = {index, access.operand};
          } else if (role == AsyncRole::warpgroup_mma && !access.write && written[reg]) {
            out.hazards.push_back({.kind = HazardKind::warpgroup_not_arrived,
                                   .producer = last_write[reg].first,
                                   .consumer = index,
                                   .reg = register_at(reg),
                                   .producer_operand = last_write[reg].second,
                                   .consumer_operand = access.operand,
                                   .origin = Origin::published});
            written.reset();
          }
        }
      }
    }
    for (const Edge edge : block.successors) {
      if ((written & ~before[edge.block]).any()) again(edge.block);
      before[edge.block] |= written;
    }
  });
}

}  // namespace warpsmith
