#include "core/analysis/hazards/excuses.hpp"

#include <array>

namespace warpsmith {
namespace {

bool in_one_block(const Steps& steps, uint32_t first, uint32_t second) {
  return first < second && steps.flow.block_of[first] == steps.flow.block_of[second];
}

// Whether its first result, `guard`, can be true only if `other` is false.
bool is_conjunction_with_opposite(const Instruction& definition, Guard guard, Guard other) {
  const std::vector<Operand>& operands = definition.operands;
  if (!definition.guard.always() || !definition.mnemonic.view().ends_with("SETP") ||
      !definition.has_modifier("AND") || definition.has_modifier("OR") || definition.has_modifier("XOR") ||
      operands[0].terms[0].reg != guard.reg) {
    return false;
  }
  return std::any_of(operands.begin() + 2, operands.end(), [&](const Operand& source) {
    return source.is(other.reg.file) && source.terms[0].reg == other.reg &&
           source.logical_not != other.negated;
  });
}

}  // namespace

int distance_with_waits(const Steps& steps, uint32_t first, uint32_t second) {
  constexpr int quickest_variable_latency = 13, quickest_arithmetic = 4;
  if (!in_one_block(steps, first, second)) return 0;
  std::array<int, Control::barrier_count> clear_at{};
  int time = 0;
  for (uint32_t index = first; index < second; ++index) {
    const Step& step = steps[index];
    const Pipe pipe = step.traits->pipe;
    const bool slow = pipe == Pipe::memory || pipe == Pipe::special || pipe == Pipe::texture;
    // Before sm_70, ptxas counts on this also where the guard may be false.
    const bool runs = !steps.kernel.arch.wide() || (!step.guard.exists() && !step.never);
    if (step.traits->variable_latency && runs && step.control.write_barrier < Control::barrier_count) {
      clear_at[step.control.write_barrier] = time + (slow ? quickest_variable_latency : quickest_arithmetic);
    }
    // A BAR that blocks and a MEMBAR go through the memory queue and back.
    const bool blocks = step.traits->effect == Effect::pinned && step.traits->queue == Queue::shared;
    time += blocks && !step.guard.exists() && !step.never ? quickest_variable_latency : step.stall;
    for (int barrier = 0; barrier < Control::barrier_count; ++barrier) {
      if (steps[index + 1].control.waits_for(barrier)) time = std::max(time, clear_at[barrier]);
    }
  }
  return time;
}

bool guards_contradict(const Steps& steps, uint32_t first, uint32_t second) {
  constexpr uint32_t farthest = 1024;
  const Condition own = steps[first].guard, other = steps[second].guard;
  const std::vector<Instruction>& code = steps.kernel.instructions;
  if (!own.exists() || !other.exists() || code[first].guard.negated || !in_one_block(steps, first, second))
    return false;
  const uint32_t begin = steps.flow.blocks[steps.flow.block_of[first]].begin;
  const uint32_t earliest = second - std::min(second - begin, farthest);
  for (uint32_t index = second; index-- > earliest;) {
    if ((steps[index].predicates_written & other.predicate_bit()) != 0) return false;
    if (index < first && (steps[index].predicates_written & own.predicate_bit()) != 0) {
      return is_conjunction_with_opposite(code[index], code[first].guard, code[second].guard);
    }
  }
  return false;
}

}  // namespace warpsmith
