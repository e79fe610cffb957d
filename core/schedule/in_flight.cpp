#include "core/schedule/in_flight.hpp"

#include <span>

#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

// Keeps the time linear. In instructions, over all paths together.
constexpr int max_followed = 192;
constexpr int max_followed_without_code = 48;

}  // namespace

Flight follow_flight(const Kernel& kernel, const FlowGraph& flow, uint32_t index, bool results) {
  const Instruction& producer = kernel.instructions[index];
  const Traits& kind = traits(kernel.arch, producer);
  const auto covering = [results](Control control) {
    return results ? scoreboard_bit(control.write_scoreboard) : scoreboards_set(control);
  };
  const bool in_order = kind.queue != Queue::none && (!results || kind.writes_in_order);
  int budget = max_followed;
  if (producer.control_origin == ControlOrigin::missing) {
    budget =
        std::min<int>(max_followed_without_code, results ? kind.typical_latency : kind.typical_read_latency);
  }

  struct Path {
    uint32_t block;
    uint32_t next;
    uint8_t cover;
  };
  std::vector<Path> paths{{flow.block_of[index], index + 1, covering(producer.control)}};
  Flight flight;
  for (size_t turn = 0; turn < paths.size() && budget > 0; ++turn) {
    auto [block, next, cover] = paths[turn];
    const uint32_t begin = next;
    const uint32_t end = flow.blocks[block].end;
    for (; next < end && budget > 0; ++next, --budget) {
      const Instruction& instruction = kernel.instructions[next];
      if ((instruction.control.wait_mask & cover) != 0) {
        flight.waiters.push_back(next);
        break;
      }
      const uint8_t more = covering(instruction.control);
      if (more != 0 && in_order && traits(kernel.arch, instruction).queue == kind.queue) cover |= more;
    }
    flight.busy.push_back({begin, next});
    if (next < end || budget == 0) continue;
    // A return or a jump table may have thousands of successors. Only a branch to the next line repeats one.
    const size_t known = paths.size() + 1;
    for (const Edge& edge : flow.blocks[block].successors) {
      if (paths.size() == max_followed) break;
      const auto earlier = std::span(paths).subspan(1, std::min(known, paths.size()) - 1);
      if (std::ranges::find(earlier, edge.block, &Path::block) == earlier.end())
        paths.push_back({edge.block, flow.blocks[edge.block].begin, cover});
    }
  }
  return flight;
}

}  // namespace warpsmith
