#include "core/analysis/hazards/steps.hpp"

#include <numeric>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/predicate_facts.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/ordering.hpp"
#include "core/program/fetch_ahead.hpp"

namespace warpsmith {

namespace {

[[gnu::noinline]] void find_listed_waits(Arch arch, const Instruction& instruction, Step& step) {
  Instruction plain = instruction;
  plain.control = {};
  (step.guard.exists() ? step.guarded_waits : step.waits) = scoreboard_waits(arch, plain);
  step.listed_waits = step.waits.mask | step.guarded_waits.mask;
}

// Sets all that does not depend on its control code or on other instructions.
[[gnu::always_inline]] inline void describe(Arch arch, const Instruction& instruction,
                                            std::span<const Access> accesses, Step& step) {
  const Traits& kind = traits(arch, instruction);
  step.traits = &kind;
  if (!instruction.guard.always()) {
    step.guard = Condition(instruction.guard);
    step.never = instruction.guard.never();
    // A modifier or a further operand gives other reasons to fall through.
    step.is_plain_branch = kind.flow != FlowKind::next && instruction.modifiers.empty() &&
                           instruction.operands.size() == (kind.flow == FlowKind::branch ? 1 : 0);
  }
  step.queued = kind.queue != Queue::none || kind.variable_latency || !kind.known;
  if (kind.async != AsyncRole::none)
    find_listed_waits(arch, instruction, step);
  else if (kind.effect == Effect::pinned)
    step.boundary = has_trait(arch, instruction, Trait::sets_register_limit);
  if (kind.effect != Effect::none) step.ordered = has_ordering_rules(arch, instruction);
  // The writes come last.
  for (auto access = accesses.rbegin(); access != accesses.rend() && access->write; ++access) {
    if (access->first.file < RegisterFile::predicate) continue;
    step.predicates_written |= ((1U << access->count) - 1)
                               << (location_of(access->first) - first_predicate_location);
  }
}

}  // namespace

Steps::Steps(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow, KernelMemo* memo)
    : kernel(kernel), flow(flow), memo(memo) {
  describe_all(accesses);
}

Steps::Steps(const Kernel& kernel, std::span<const std::span<const Access>> accesses, const FlowGraph& flow)
    : kernel(kernel), flow(flow), memo(nullptr) {
  describe_all(accesses);
}

template <class Table>
void Steps::describe_all(const Table& accesses) {
  codes_.resize(kernel.instructions.size());
  const Arch arch = kernel.arch;
  const std::span<const Instruction> code = kernel.instructions;
  const PerInstruction remembered(memo, [&](uint32_t index) {
    throw_if_cancelled();
    Step step;
    describe(arch, code[index], accesses[index], step);
    return step;
  });
  for (size_t bits = 0; bits < effective_stalls_.size(); ++bits)
    effective_stalls_[bits] = effective_stall(arch, {static_cast<uint8_t>(bits & 15), bits >= 16});
  steps_.reserve(code.size());
  uint64_t groups = 0;
  for (uint32_t index = 0; index < code.size(); ++index) {
    fetch_ahead(code, index);
    const std::span<const Access> own = accesses[index];
    Step& step = memo == nullptr ? steps_.emplace_back() : steps_.emplace_back(remembered[index]);
    if (memo == nullptr) describe(arch, code[index], own, step);
    step.first_access = own.data();
    step.access_count = step.never ? 0 : own.size();
    groups |= uint64_t{1} << step.traits->group_id;
    if (step.traits->async != AsyncRole::none) asynchronous_.push_back(uint32_t{index});
    if (step.predicates_written != 0 && !step.never) predicate_writers_.push_back(uint32_t{index});
    if (step.ordered) ordered_.push_back(uint32_t{index});
    read_control(code[index].control, step, codes_[index]);
  }
  groups_ = groups;
  for (const Block& block : flow.blocks) {
    if (block.calls_outside || block.returns_outside)
      meets_outside_code_ = steps_[block.end - 1].boundary = true;
  }
  for (const uint32_t index : asynchronous_) {
    roles_ |= 1U << static_cast<int>(steps_[index].traits->async);
    if (steps_[index].traits->async == AsyncRole::warpgroup_arrive) find_handed_over(index);
  }
  if (memo != nullptr) weigh();
  find_implications();
  for (uint32_t index = 0; index < weights_.size(); ++index) {
    const uint32_t implied = steps_[index].implied.bits();
    weights_[index] ^= implied == 0 ? 0 : digest(0, implied) << 1;
  }
}

void Steps::weigh() {
  weights_.resize(steps_.size());
  next_parts_.resize(steps_.size());
  for (uint32_t next = steps_.size(), index = next; index-- > 0;) {
    weights_[index] = digest(memo->id(index), steps_[index].boundary ? 1 : 0) | 1;
    next_parts_[index] = next;
    if (memo->may_start_part(index)) next = index;
  }
  for (const auto& [index, accesses] : handed_over_) {
    for (const Access& access : accesses) {
      weights_[index] =
          digest(weights_[index], access.first.number << 9 | access.count << 1 | (access.write ? 1 : 0)) | 1;
    }
  }
}

SpanDigests Steps::digests(Controls part) const {
  constexpr std::array<Code, 3> masks{{{}, {UINT8_MAX, 15}, {0, 0, UINT8_MAX, UINT8_MAX}}};
  const auto mask = std::bit_cast<uint32_t>(masks[static_cast<size_t>(part)]);
  const int shift = mask == 0 ? 0 : std::countr_zero(mask);
  std::vector<Digest> sums(memo == nullptr ? 0 : weights_.size() + 1);
  Digest sum = 0;
  for (size_t index = 0; index < weights_.size(); ++index) {
    sum += weights_[index] * (((std::bit_cast<uint32_t>(codes_[index]) & mask) >> shift) + 1);
    sums[index + 1] = sum;
  }
  return SpanDigests(std::move(sums));
}

void Steps::find_handed_over(uint32_t arrival) {
  std::vector<Access>& taken = handed_over_[arrival];
  walk_forward(flow, arrival, [&](uint32_t index) {
    if (steps_[index].traits->async != AsyncRole::warpgroup_mma)
      return !steps_[index].always(AsyncRole::warpgroup_arrive);
    for (const Access& access : accesses(index)) {
      const auto same = [&](const Access& old) {
        return old.first == access.first && old.count == access.count && old.write == access.write;
      };
      if (access.first.file == RegisterFile::general && std::ranges::none_of(taken, same))
        taken.push_back({access.first, access.count, access.write});
    }
    return true;
  });
  std::ranges::stable_sort(taken, {}, &Access::write);
  Step& step = steps_[arrival];
  step.first_access = taken.data();
  step.access_count = step.never ? 0 : taken.size();
}

void Steps::find_implications() {
  on_leaving_.resize(flow.blocks.size());
  std::vector<std::optional<PredicateFacts>> before(flow.blocks.size());
  const std::vector<PredicateEffect> effects = predicate_effects(*this);
  std::vector<uint32_t> effects_before(flow.blocks.size() + 1);
  for (const uint32_t index : predicate_writers_) ++effects_before[flow.block_of[index] + 1];
  std::partial_sum(effects_before.begin(), effects_before.end(), effects_before.begin());
  sweep_until_settled(flow, [&](uint32_t number, auto again) {
    const Block& block = flow.blocks[number];
    // Nothing is known where the code starts, even if a loop leads back there.
    if (!before[number]) before[number].emplace();
    PredicateFacts facts = *before[number];
    auto effect = effects.begin() + effects_before[number];
    for (Step& step : std::span(steps_).subspan(block.begin, block.end - block.begin)) {
      step.implied = facts.given(step.guard);
      if (step.predicates_written != 0 && !step.never) facts.run(step, *effect++);
    }
    if (block.calls_outside) facts = {};
    for (const Edge edge : block.successors) {
      PredicateFacts sent = facts;
      sent.assume(condition(block, edge));
      on_leaving_[number][edge.kind == EdgeKind::fall ? 0 : 1] = sent.given({});
      std::optional<PredicateFacts>& next = before[edge.block];
      if (!next)
        next = sent;
      else if (next->keep_only(sent))
        again(edge.block);
    }
  });
}

Condition Steps::condition(const Block& block, Edge edge) const {
  const Step& last = steps_[block.end - 1];
  const FlowKind kind = last.traits->flow;
  if (!last.guard.exists() || (kind != FlowKind::branch && kind != FlowKind::exit && kind != FlowKind::pop))
    return {};
  if (edge.kind != EdgeKind::fall) return last.guard;
  return last.is_plain_branch ? last.guard.opposite() : Condition();
}

std::shared_ptr<Steps> shared_steps(const Kernel& kernel, std::shared_ptr<const AccessTable> accesses,
                                    std::shared_ptr<const FlowGraph> flow, KernelMemo* memo,
                                    const std::function<void(Steps&)>& catch_up) {
  struct Held {
    std::shared_ptr<const AccessTable> accesses;
    std::shared_ptr<const FlowGraph> flow;
    std::optional<Steps> steps;
  };
  const std::shared_ptr<Held> held = once_per_revision<Held>(memo, [] { return std::make_shared<Held>(); });
  if (held->steps && held->accesses == accesses && held->flow == flow) {
    catch_up(*held->steps);
  } else {
    held->accesses = std::move(accesses);
    held->flow = std::move(flow);
    held->steps.emplace(kernel, *held->accesses, *held->flow, memo);
  }
  return {held, &*held->steps};
}

}  // namespace warpsmith
