#include "core/schedule/counted_scoreboards.hpp"

#include "core/analysis/kernel_memo.hpp"
#include "core/machine/ordering.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

uint8_t counted_scoreboards(const Kernel& kernel, KernelMemo* memo) {
  const auto counts = [&](const Instruction& own) {
    return traits(kernel.arch, own).async == AsyncRole::count_wait;
  };
  uint8_t mask = 0;
  for (const uint32_t index : select(kernel, memo, counts))
    mask |= scoreboard_bit(depbar_operands(kernel.instructions[index]).counted);
  return mask;
}

uint8_t commit_scoreboard(const Kernel& kernel, KernelMemo* memo) {
  const uint8_t counted = counted_scoreboards(kernel, memo);
  return static_cast<uint8_t>(counted == 0 ? 0 : std::countr_zero(counted));
}

void set_commit_scoreboards(Kernel& kernel, KernelMemo* memo) {
  std::optional<uint8_t> commit;
  const auto closes_group = [&](const Instruction& own) {
    return std::ranges::count(ordering_rules(kernel.arch, own), OrderingRule::Kind::count,
                              &OrderingRule::kind) != 0;
  };
  for (const uint32_t index : select(kernel, memo, closes_group)) {
    Instruction& instruction = kernel.instructions[index];
    if (instruction.control_origin != ControlOrigin::missing) continue;
    for (const OrderingRule* rule : ordering_rules(kernel.arch, instruction)) {
      if (rule->kind != OrderingRule::Kind::count) continue;
      if (!commit) commit = commit_scoreboard(kernel, memo);
      (rule->write ? instruction.control.write_scoreboard : instruction.control.read_scoreboard) = *commit;
    }
  }
}

}  // namespace warpsmith
