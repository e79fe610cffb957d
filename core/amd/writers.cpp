#include "core/amd/writers.hpp"

#include <algorithm>

namespace warpsmith::amd {

Writers find_writers(const Listing& listing, const Flow& flow, uint32_t index, Registers registers) {
  // A bit for each half of a register. No operand has more than 32 registers.
  const auto bits_of = [&](Registers other) {
    uint64_t bits = 0;
    for (int half = std::max(other.begin, registers.begin); half < std::min(other.end, registers.end); ++half)
      bits |= uint64_t{other.file == registers.file} << ((half - registers.begin) & 63);
    return bits;
  };
  struct Search {
    uint32_t block, end;
    uint64_t wanted;
  };
  const FlowGraph& graph = flow.graph;
  Writers writers;
  std::vector<uint64_t> searched(graph.blocks.size());
  for (std::vector<Search> due{{graph.block_of[index], index, bits_of(registers)}}; !due.empty();) {
    auto [number, end, wanted] = due.back();
    due.pop_back();
    const Block& block = graph.blocks[number];
    while (end > block.begin && wanted != 0) {
      const Instruction& own = listing.instructions[--end];
      writers.from_unknown |= own.is(Trait::opaque, Trait::call);
      for (const Access& access : own.accesses) {
        if (!access.writes || (wanted & bits_of(access.registers)) == 0) continue;
        wanted &= ~bits_of(access.registers);
        writers.indices.insert(end);
      }
    }
    writers.from_entry |=
        wanted != 0 && (block.predecessors.empty() || listing.function_of(block.begin).begin == block.begin);
    for (const Edge edge : block.predecessors) {
      if (const uint64_t fresh = wanted & ~searched[edge.block])
        due.push_back({edge.block, graph.blocks[edge.block].end, fresh});
      searched[edge.block] |= wanted;
    }
  }
  return writers;
}

}  // namespace warpsmith::amd
