#include "core/analysis/hazards/steps.hpp"

#include <array>

namespace warpsmith {
namespace {

using Implications = std::array<Conditions, 16>;  // of each predicate, when it is true

Conditions implied_by(Guard guard, const Implications& known) {
  const Condition condition(guard);
  Conditions all(condition);
  if (condition.exists() && !guard.negated) all.add(known[condition.predicate()]);
  return all;
}

// `ISETP.LT.AND P3, PT, a, b, P1` makes P3 imply P1.
Conditions conjuncts(const Instruction& instruction, int result, const Implications& known) {
  const std::vector<Operand>& operands = instruction.operands;
  Conditions all;
  if (!instruction.mnemonic.view().ends_with("SETP") || operands.size() < 5 ||
      !instruction.has_modifier("AND") || instruction.has_modifier("OR") || instruction.has_modifier("XOR") ||
      Condition(Guard{operands[0].terms[0].reg}).predicate_bit() != 1U << result) {
    return all;
  }
  for (const Operand& source : std::span(operands).subspan(2, 3)) {
    if (source.is(RegisterFile::predicate) || source.is(RegisterFile::uniform_predicate))
      all.add(implied_by({source.terms[0].reg, source.logical_not}, known));
  }
  return all;
}

bool clears_predicates(const Instruction& instruction) {
  return instruction.mnemonic == "R2P" && instruction.operands[1].is(RegisterFile::general) &&
         instruction.operands[1].terms[0].reg.is_constant() &&
         instruction.operands.back().is(TermKind::integer);
}

}  // namespace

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
      step.waits = scoreboard_waits(kernel.arch, instruction);
    }
    for (const Access& access : accesses[steps_.size()]) {
      if (!access.write || access.first.file < RegisterFile::predicate) continue;
      step.predicates_written |= ((1U << access.count) - 1)
                                 << (location_of(access.first) - first_predicate_location);
    }
    steps_.push_back(step);
  }
  for (const Block& block : flow.blocks) find_implications(block);
}

void Steps::find_implications(const Block& block) {
  Implications known{};
  for (uint32_t index = block.begin; index < block.end; ++index) {
    Step& step = steps_[index];
    const Instruction& instruction = kernel.instructions[index];
    if (step.guard.exists()) step.implied = implied_by(instruction.guard, known);
    if (step.predicates_written == 0 || step.never) continue;
    const Implications before = known;
    for (unsigned rest = step.predicates_written; rest != 0; rest &= rest - 1) {
      const int written = std::countr_zero(rest);
      if (clears_predicates(instruction)) {
        known[written].add(Conditions(step.guard.opposite()));
        continue;
      }
      known[written] = conjuncts(instruction, written, before);
      if (!step.guard.exists()) continue;
      // The threads that the guard leaves out keep the old value.
      known[written].add(step.implied);
      known[written].keep_only(before[written]);
    }
    for (Conditions& own : known) own.forget(step.predicates_written);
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
