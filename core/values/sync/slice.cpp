#include "core/values/sync/slice.hpp"

#include <bitset>
#include <set>

#include "core/analysis/flow.hpp"

namespace warpsmith::sync {
namespace {

// Registers by their Location, then the flags, and then the flags again where they decide on a copy or an
// arrival.
constexpr size_t first_deciding_flag = first_predicate_location + flag_count;
using Needed = std::bitset<first_deciding_flag + flag_count>;

void need(Needed& needed, const Input& input) {
  if (input.kind != Input::Kind::reg || input.value + 1 >= first_predicate_location) return;
  needed.set(input.value);
  if (input.pair) needed.set(input.value + 1);
}

void need(Needed& needed, const Address& address) {
  need(needed, address.base);
  need(needed, address.uniform);
}

void need_conditions(Needed& needed, const Operation& operation) {
  needed.set(first_predicate_location + operation.guard.flag);
  for (const FlagUse use : operation.conditions) needed.set(first_predicate_location + use.flag);
}

void need_stored(Needed& needed, const Operation& store) {
  for (uint32_t word = 0; 4 * word < store.memory->bytes && !store.sources.empty(); ++word)
    need(needed, stored_word(store, word));
}

bool on_stack(const Operation& operation) {
  return operation.memory && operation.memory->addresses[0].space == MemorySpace::local;
}

class Slicer {
 public:
  explicit Slicer(const KernelAnalysis& analysis)
      : analysis_(analysis),
        operations_(operations_of(analysis)),
        computes_(operations_.size()),
        decides_(operations_.size()) {
    roles_.reserve(operations_.size());
    for (uint32_t index = 0; index < operations_.size(); ++index)
      roles_.push_back(decode_sync_operation(analysis, index));
  }

  Slice find() {
    const FlowGraph& flow = analysis_.flow();
    std::vector<Needed> on_entry(flow.blocks.size());
    std::vector<Needed> on_exit(flow.blocks.size());
    std::vector<bool> seen(flow.blocks.size());
    for (bool grew = true; grew;) {
      const size_t slots = slots_.size();
      grew = false;
      for (size_t at = flow.order.size(); at-- > 0;) {
        const uint32_t number = flow.order[at];
        const Block& block = flow.blocks[number];
        Needed needed;
        for (const Edge edge : block.successors) needed |= on_entry[edge.block];
        if (seen[number] && needed == on_exit[number]) continue;
        seen[number] = grew = true;
        on_exit[number] = needed;
        for (uint32_t index = block.end; index-- > block.begin;) step_back(index, needed);
        on_entry[number] = needed;
      }
      if (slots_.size() != slots) seen.assign(seen.size(), false);
    }
    return collect();
  }

 private:
  bool gives_needed(const Operation& operation, const Needed& needed) const {
    for (Location word = 0; word < operation.result_count; ++word) {
      if (needed[std::min(operation.result + word, first_predicate_location - 1)]) return true;
    }
    if (on_stack(operation) && operation.memory->effect != Effect::load) {
      const int64_t offset = operation.memory->addresses[0].offset;
      return slots_.lower_bound(offset) != slots_.lower_bound(offset + operation.memory->bytes);
    }
    return std::ranges::any_of(operation.flags, [&](uint8_t flag) {
      return flag < true_flag && needed[first_predicate_location + flag];
    });
  }

  void step_back(uint32_t index, Needed& needed) {
    const Operation& operation = operations_[index];
    const SyncOperation& own = roles_[index];
    if (gives_needed(operation, needed)) {
      computes_[index] = true;
      const bool decides = std::ranges::any_of(operation.flags, [&](uint8_t flag) {
        return flag < true_flag && needed[first_deciding_flag + flag];
      });
      if (decides) decides_[index] = true;
      if (operation.guard.is_constant()) forget_results(operation, needed);
      for (const FlagUse use : operation.conditions) {
        if (decides) needed.set(first_deciding_flag + use.flag);
      }
      need_sources(operation, needed);
    }
    if (own.role == Role::none && analysis_.flow().blocks[analysis_.flow().block_of[index]].end != index + 1)
      return;
    const FlowKind flow = traits(analysis_.kernel().arch, analysis_[index]).flow;
    if (own.role != Role::none || flow != FlowKind::next) need_conditions(needed, operation);
    if (own.role != Role::none && !runs_if_it_may(own.role))
      needed.set(first_deciding_flag + operation.guard.flag);
    for (const Pointer& pointer : own.data) need(needed, pointer.address);
    if (own.mbarrier) need(needed, *own.mbarrier);
    need(needed, own.amount);
    if (!own.data.empty() && hands_over_words(operation)) need_stored(needed, operation);
    if (flow == FlowKind::indirect_branch) {
      for (const Input& source : operation.sources) need(needed, source);
    }
  }

  static void forget_results(const Operation& operation, Needed& needed) {
    for (Location word = 0; word < operation.result_count; ++word)
      needed.reset(std::min(operation.result + word, first_predicate_location - 1));
    for (const uint8_t flag : operation.flags)
      needed.reset(first_predicate_location + flag).reset(first_deciding_flag + flag);
  }

  void need_sources(const Operation& operation, Needed& needed) {
    need_conditions(needed, operation);
    if (on_stack(operation)) {
      const Address& address = operation.memory->addresses[0];
      need(needed, address);
      need_stored(needed, operation);
      for (uint32_t byte = 0; byte < operation.memory->bytes && operation.memory->effect == Effect::load;
           byte += 4)
        slots_.insert(address.offset + byte);
    } else if (operation.op != Op::opaque) {
      for (const Input& source : operation.sources) need(needed, source);
      for (uint8_t flag = 0; flag < carry_flag && operation.op == Op::pack_predicates; ++flag)
        needed.set(first_predicate_location + flag);
    }
  }

  Slice collect() const {
    Slice slice;
    const Arch arch = analysis_.kernel().arch;
    uint8_t counters = 0;
    for (uint32_t index = 0; index < operations_.size(); ++index)
      counters |= scoreboard_bit(counting_scoreboard(roles_[index].role, analysis_[index].control));
    for (uint32_t index = 0; index < operations_.size(); ++index) {
      slice.first_step.push_back(slice.steps.size());
      ScoreboardWaits waits = scoreboard_waits(arch, analysis_[index]);
      waits.mask &= counters;
      if (computes_[index] || roles_[index].role != Role::none || waits.mask != 0 ||
          waits.counted != Control::no_scoreboard)
        slice.steps.push_back({index, computes_[index], decides_[index], waits, roles_[index]});
    }
    slice.first_step.push_back(slice.steps.size());
    return slice;
  }

  const KernelAnalysis& analysis_;
  const std::vector<Operation>& operations_;
  std::vector<SyncOperation> roles_;
  std::vector<bool> computes_, decides_;
  std::set<int64_t> slots_;  // of the stack, by their offset from the register
};

}  // namespace

Slice find_slice(const KernelAnalysis& analysis) { return Slicer(analysis).find(); }

}  // namespace warpsmith::sync
