#include "core/values/sync/slice.hpp"

#include <numeric>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/values/sync/generic_addresses.hpp"
#include "core/values/sync/outline.hpp"
#include "core/values/warp.hpp"

namespace warpsmith::sync {
namespace {

// How much of a value is needed, as bits.
using Need = uint8_t;
constexpr Need if_known = 1, with_stand_in = 3;
constexpr Need deciding = 4;  // of a flag: it decides on a copy or an arrival

// By slot.
struct alignas(16) Needs : std::array<Need, (slot_count + 15) / 16 * 16> {
  void add(const auto& source, Need need) {
    for_each_slot(source, [&](Slot slot) { (*this)[slot] |= need; });
  }
  void add_stored(const Operation& store, Need need) {
    for (uint32_t word = 0; 4 * word < store.memory->bytes && !store.sources.empty(); ++word)
      add(stored_word(store, word), need);
  }
  void add_all(const Needs& __restrict other) {
    for (size_t slot = 0; slot < size(); ++slot) (*this)[slot] |= other[slot];
  }
};

// What the slicer has found of an instruction.
struct Finding {
  Need need = 0;
  bool always_counts = false;  // it has a role or uses the stack
  // Its outputs, the flags that it reads and its sources follow each other in Slice::slots, once it is
  // decoded.
  uint8_t output_count = 0, flag_count = 0, source_count = 0;
  bool is_listed = false;
  uint32_t first_slot = 0;

  Range outputs() const { return {first_slot, first_slot + output_count}; }
  Range flags() const { return {outputs().end, outputs().end + flag_count}; }
  Range sources() const { return {flags().end, flags().end + source_count}; }
};

class Slicer {
 public:
  Slicer(const KernelAnalysis& analysis, const Environment& environment)
      : analysis_(analysis),
        flow_(analysis.flow()),
        arch_(analysis.kernel().arch),
        slice_{SomeOperations(analysis)},
        operations_(slice_.operations),
        outlines_(find_outlines(analysis, environment)),
        findings_(outlines_.size()),
        matters_(flow_.blocks.size()) {
    find_roles();
    find_blocks_that_matter();
  }

  Slice find() {
    std::vector<Needs> on_entry(flow_.blocks.size());
    std::vector<bool> due(flow_.blocks.size(), true);
    for (bool grew = true; std::exchange(grew, false);) {
      throw_if_cancelled();
      for (size_t at = flow_.order.size(); at-- > 0;) {
        const uint32_t number = flow_.order[at];
        const Block& block = flow_.blocks[number];
        if (!slice_.branch_matters[number] && sides_differ(block))
          slice_.branch_matters[number] = matters_[number] = due[number] = true;
        if (due[number]) {
          due[number] = false;
          if (const Needs needs = pass_back(number, on_entry); needs != on_entry[number]) {
            on_entry[number] = needs;
            for (const Edge edge : block.predecessors) due[edge.block] = grew = true;
          }
        }
        slice_.landing[number] = matters_[number] ? number : slice_.landing[block.successors[0].block];
      }
      if (!std::exchange(stack_grew_, false)) continue;
      for (const uint32_t number : stack_users_) due[number] = grew = true;
    }
    return collect();
  }

 private:
  void find_roles() {
    slice_.sync_operations.resize(outlines_.size());
    std::vector<bool> window_readers;
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      const Outline& outline = outlines_[index];
      if (outline.space == MemorySpace::local)
        findings_[index].always_counts = true, stack_users_.push_back(flow_.block_of[index]);
      if (!outline.may_have_role) continue;
      if (outline.space == MemorySpace::generic && traits(arch_, analysis_[index]).async != AsyncRole::copy &&
          role_of(arch_, analysis_[index]) == Role::none) {
        if (!has_trait(arch_, analysis_[index], Trait::lane_addresses)) continue;
        if (window_readers.empty()) window_readers = find_window_readers(operations_);
        if (!window_readers[index]) continue;
      }
      if (const auto own = decode_sync_operation(operations_, index)) {
        slice_.sync_operations[index] = std::make_unique<SyncOperation>(*own);
        findings_[index].always_counts = matters_[flow_.block_of[index]] = true;
        // Other warps take the stand-in for that address from shared memory.
        if (own->role == Role::tensor_allocate) handed_need_ = with_stand_in;
        counters_ |= scoreboard_bit(counting_scoreboard(own->role, analysis_[index].control));
      }
    }
  }

  void find_blocks_that_matter() {
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      outlines_[index].waits.mask &= counters_;
      if (has_waits(index)) matters_[flow_.block_of[index]] = true;
    }
    slice_.branch_matters.resize(flow_.blocks.size());
    slice_.landing.resize(flow_.blocks.size());
    std::iota(slice_.landing.begin(), slice_.landing.end(), 0);
    std::vector<bool> passed(flow_.blocks.size());
    for (const uint32_t number : flow_.order) {
      const Block& block = flow_.blocks[number];
      passed[number] = true;
      const FlowKind kind = traits(arch_, analysis_[block.end - 1]).flow;
      const bool is_plain = kind == FlowKind::next || kind == FlowKind::branch || kind >= FlowKind::push;
      if (!is_plain || block.successors.empty() || !flow_.exact)
        slice_.branch_matters[number] = matters_[number] = true;
      // A walk counts the trips of each loop.
      for (const Edge edge : block.successors) {
        if (passed[edge.block]) matters_[edge.block] = true;
      }
    }
  }

  bool has_waits(uint32_t index) const {
    return outlines_[index].waits.mask != 0 || outlines_[index].waits.counted != Control::no_scoreboard;
  }

  bool sides_differ(const Block& block) const {
    return std::ranges::any_of(block.successors, [&](Edge edge) {
      return slice_.landing[edge.block] != slice_.landing[block.successors[0].block];
    });
  }

  Needs pass_back(uint32_t number, const std::vector<Needs>& on_entry) {
    const Block& block = flow_.blocks[number];
    Needs needs = block.successors.empty() ? Needs{} : on_entry[block.successors[0].block];
    for (size_t side = 1; side < block.successors.size(); ++side)
      needs.add_all(on_entry[block.successors[side].block]);
    if (slice_.branch_matters[number]) need_branch(block.end - 1, needs);
    for (uint32_t index = block.end; index-- > block.begin;) {
      const Outline& outline = outlines_[index];
      Need need = 0;
      for (Location location = outline.first; location < outline.end; ++location) need |= needs[location];
      for (uint32_t left = outline.flags; left != 0; left &= left - 1)
        need |= needs[flag_slot(std::countr_zero(left))];
      if (need != 0) need_sources(index, need, needs);
      if (findings_[index].always_counts) need_memory(index, needs);
    }
    return needs;
  }

  void need_branch(uint32_t index, Needs& needs) const {
    const FlowKind kind = traits(arch_, analysis_[index]).flow;
    if (kind == FlowKind::next) return;
    const Operation& branch = operations_[index];
    needs[flag_slot(branch.guard.flag)] |= if_known;
    for (const FlagUse use : branch.conditions) needs[flag_slot(use.flag)] |= if_known;
    if (kind != FlowKind::indirect_branch) return;
    for (const Input& source : branch.sources) needs.add(source, with_stand_in);
  }

  void list_slots(const Operation& operation, Finding& finding) {
    std::vector<Slot>& slots = slice_.slots;
    const auto add = [&](Slot slot) {
      if (slot != flag_slot(true_flag)) slots.push_back(slot);
    };
    finding.is_listed = true;
    finding.first_slot = slots.size();
    for (Location word = 0; word < std::min<Location>(operation.result_count, 128); ++word)
      add(result_slot(operation, word));
    for (const uint8_t flag : operation.flags) add(flag_slot(flag));
    finding.output_count = slots.size() - finding.first_slot;
    add(flag_slot(operation.guard.flag));
    for (const FlagUse use : operation.conditions) add(flag_slot(use.flag));
    for (const uint8_t flag : packed_flags(operation)) add(flag_slot(flag));
    finding.flag_count = slots.size() - finding.flags().begin;
    for (const Input& source : operation.sources) {
      if (operation.op != Op::opaque) for_each_slot(source, add);
    }
    finding.source_count = slots.size() - finding.sources().begin;
  }

  bool is_blind(uint32_t index) const {
    return outlines_[index].blind && (findings_[index].need & with_stand_in) == if_known;
  }

  void need_sources(uint32_t index, Need need, Needs& needs) {
    Finding& finding = findings_[index];
    if (!finding.is_listed) list_slots(operations_[index], finding), matters_[flow_.block_of[index]] = true;
    finding.need |= need;
    if (!outlines_[index].guarded) {
      for (const Slot slot : slice_.slots_in(finding.outputs())) needs[slot] = 0;
    }
    for (const Slot slot : slice_.slots_in(finding.flags())) needs[slot] |= need;
    if (is_blind(index)) return;
    for (const Slot slot : slice_.slots_in(finding.sources())) needs[slot] |= need & with_stand_in;
  }

  void need_memory(uint32_t index, Needs& needs) {
    const Operation& operation = operations_[index];
    const SyncOperation* own = slice_.sync_operations[index].get();
    if (own == nullptr) return operation.memory ? need_stack(index, needs) : void();
    needs[flag_slot(operation.guard.flag)] |= own->role == Role::access   ? with_stand_in
                                              : runs_if_it_may(own->role) ? if_known
                                                                          : if_known | deciding;
    for (const Pointer& pointer : own->data) needs.add(pointer.address, with_stand_in);
    if (own->mbarrier) needs.add(*own->mbarrier, with_stand_in);
    needs.add(own->amount, if_known);
    if (!own->data.empty() && hands_over_words(operation)) needs.add_stored(operation, handed_need_);
  }

  // Words of the stack go by their offset from the register.
  void need_stack(uint32_t index, Needs& needs) {
    const Operation& operation = operations_[index];
    const MemoryOperation& memory = *operation.memory;
    const bool loads = memory.effect == Effect::load;
    Need need = findings_[index].need;
    for (uint32_t byte = 0; byte < memory.bytes; byte += 4) {
      Need& word = stack_[static_cast<uint32_t>(memory.addresses[0].offset + byte) / 4 % stack_.size()];
      if (!loads) need |= word;
      if (loads && (need & ~word) != 0) word |= need, stack_grew_ = true;
    }
    if (need == 0) return;
    if (!loads) need_sources(index, need, needs), needs.add_stored(operation, need);
    needs.add(memory.addresses[0], with_stand_in);
  }

  Slice collect() {
    slice_.steps.reserve(outlines_.size() / 2);
    slice_.first_step.reserve(outlines_.size() + 1);
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      slice_.first_step.push_back(slice_.steps.size());
      const SyncOperation* own = slice_.sync_operations[index].get();
      const Finding& finding = findings_[index];
      if (finding.need == 0 && own == nullptr && !has_waits(index)) continue;
      // What a guard holds back stays as it was.
      const Range inputs{outlines_[index].guarded ? finding.outputs().begin : finding.flags().begin,
                         is_blind(index) ? finding.flags().end : finding.sources().end};
      slice_.steps.push_back({.instruction = index,
                              .role = own != nullptr ? own->role : Role::none,
                              .computes = finding.need != 0,
                              .decides = (finding.need & deciding) != 0,
                              .estimates = (finding.need & with_stand_in) == with_stand_in,
                              .blind = is_blind(index),
                              .waits = outlines_[index].waits,
                              .inputs = inputs,
                              .outputs = finding.outputs(),
                              .operation = &operations_[index],
                              .sync = own});
    }
    slice_.first_step.push_back(slice_.steps.size());
    return std::move(slice_);
  }

  const KernelAnalysis& analysis_;
  const FlowGraph& flow_;
  Arch arch_;
  Slice slice_;
  const SomeOperations& operations_;
  std::vector<Outline> outlines_;
  std::vector<Finding> findings_;
  std::vector<bool> matters_;    // by block
  uint8_t counters_ = 0;         // the scoreboards that count groups
  Need handed_need_ = if_known;  // of the words that one warp stores for others
  std::array<Need, Warp::stack_slots> stack_{};
  std::vector<uint32_t> stack_users_;  // blocks
  bool stack_grew_ = false;
};

}  // namespace

Slice find_slice(const KernelAnalysis& analysis, const Environment& environment) {
  return Slicer(analysis, environment).find();
}

}  // namespace warpsmith::sync
