#include "core/schedule/counted_scoreboards.hpp"

#include "core/machine/ordering.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

uint8_t counted_scoreboards(const Kernel& kernel) {
  uint8_t mask = 0;
  for (const Instruction& instruction : kernel.instructions) {
    if (traits(kernel.arch, instruction).async == AsyncRole::count_wait)
      mask |= scoreboard_bit(depbar_operands(instruction).counted);
  }
  return mask;
}

uint8_t commit_scoreboard(const Kernel& kernel) {
  const uint8_t counted = counted_scoreboards(kernel);
  return static_cast<uint8_t>(counted == 0 ? 0 : std::countr_zero(counted));
}

void set_commit_scoreboards(Kernel& kernel) {
  std::optional<uint8_t> commit;
  for (Instruction& instruction : kernel.instructions) {
    if (instruction.control_origin != ControlOrigin::missing) continue;
    for (const OrderingRule* rule : ordering_rules(kernel.arch, instruction)) {
      if (rule->kind != OrderingRule::Kind::count) continue;
      if (!commit) commit = commit_scoreboard(kernel);
      (rule->write ? instruction.control.write_scoreboard : instruction.control.read_scoreboard) = *commit;
    }
  }
}

}  // namespace warpsmith
