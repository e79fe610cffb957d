#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

Steps::Steps(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow)
    : kernel(kernel), flow(flow), accesses_(accesses) {
  steps_.reserve(kernel.instructions.size());
  for (const Instruction& instruction : kernel.instructions) {
    Step step{.traits = &traits(kernel.arch, instruction),
              .control = instruction.control,
              .stall = static_cast<uint8_t>(effective_stall(kernel.arch, instruction.control)),
              .guard = Condition(instruction.guard),
              .never = instruction.guard.never(),
              .waits = {instruction.control.wait_mask}};
    if (step.traits->async != AsyncRole::none) {
      roles_ |= 1U << static_cast<int>(step.traits->async);
      step.waits = barrier_waits(kernel.arch, instruction);
    }
    for (const Access& access : accesses[steps_.size()]) {
      if (!access.write || access.first.file < RegisterFile::predicate) continue;
      step.predicates_written |= ((1U << access.count) - 1)
                                 << (location_of(access.first) - first_predicate_location);
    }
    steps_.push_back(step);
  }
}

Condition Steps::condition(const Block& block, Edge edge) const {
  const Step& last = steps_[block.end - 1];
  const FlowKind kind = last.traits->flow;
  if (!last.guard.exists() || (kind != FlowKind::branch && kind != FlowKind::exit && kind != FlowKind::pop))
    return {};
  if (edge.kind != EdgeKind::fall) return last.guard;
  // A modifier or a further operand gives other reasons to fall through.
  const Instruction& branch = kernel.instructions[block.end - 1];
  const bool plain = branch.modifiers.empty() && branch.operands.size() == (kind == FlowKind::branch ? 1 : 0);
  return plain ? last.guard.opposite() : Condition();
}

}  // namespace warpsmith
