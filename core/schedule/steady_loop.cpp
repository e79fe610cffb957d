#include "core/schedule/steady_loop.hpp"

#include "core/cost/units.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/schedule/controls.hpp"

namespace warpsmith {

InstructionSpan simple_loop_around(const FlowGraph& flow, InstructionSpan span) {
  const Block& block = flow.blocks[flow.block_of[span.begin]];
  const bool simple = block.loop >= 0 && span.end <= block.end &&
                      flow.loops[block.loop].span.begin == block.begin &&
                      flow.loops[block.loop].span.end == block.end;
  return simple ? InstructionSpan{block.begin, block.end} : InstructionSpan{};
}

int steady_cycles(const Kernel& kernel, const AccessTable& accesses, std::span<const uint32_t> body) {
  // When each location has its value, and when it may be overwritten.
  std::vector<uint32_t> written(first_variable_location + kernel.variables.size()), read(written.size());
  Units units(kernel.arch);
  uint32_t now = 0, start = 0;
  for (int iteration = 0; iteration < 3; ++iteration) {
    start = now;
    for (const uint32_t index : body) {
      const Instruction& instruction = kernel.instructions[index];
      const Traits& kind = traits(kernel.arch, instruction);
      const auto each_location = [&](auto visit) {
        for (const Access& access : accesses[index]) {
          for (Location offset = 0; offset < access.count; ++offset)
            visit(location_of(kernel, access) + offset, access.write);
        }
      };
      each_location([&](Location own, bool write) { now = std::max(now, write ? read[own] : written[own]); });
      now = units.free_from(kind, now);
      if (holds_pipe(kernel.arch, kind)) units.claim(kind, now, kind.issue_interval);
      each_location([&](Location own, bool write) {
        if (write) written[own] = now + kind.typical_latency;
        if (kind.variable_latency)
          read[own] = now + (write ? kind.typical_latency : kind.typical_read_latency);
      });
      now += kind.flow == FlowKind::branch ? chip(kernel.arch).jump_cycles : 1;
    }
  }
  return static_cast<int>(now - start);
}

}  // namespace warpsmith
