#include "core/values/sync/slice.hpp"

#include <bitset>
#include <set>

#include "core/analysis/flow.hpp"
#include "core/values/sync/generic_addresses.hpp"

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

// What an instruction may write, from its accesses. It saves decoding most of them.
struct Outline {
  uint16_t first = 0, end = 0;  // registers
  uint32_t flags = 0;
  bool always_counts = false;  // it has a role, ends a block or uses the stack
  bool computes = false, decides = false;
};

Outline outline_of(std::span<const Access> accesses) {
  Outline outline;
  for (const Access& access : accesses) {
    if (!access.write) continue;
    const Location first = location_of(access.first);
    if (first >= first_predicate_location) {
      outline.flags |= first < first_predicate_location + carry_flag
                           ? 1U << (first - first_predicate_location)
                           : 1U << carry_flag | 1U << zero_flag;
    } else {
      outline.first = outline.end == 0 ? first : std::min<Location>(outline.first, first);
      outline.end = std::clamp<Location>(first + access.count, outline.end, first_predicate_location);
    }
  }
  return outline;
}

class Slicer {
 public:
  explicit Slicer(const KernelAnalysis& analysis)
      : analysis_(analysis), slice_{SomeOperations(analysis)}, operations_(slice_.operations) {
    const Kernel& kernel = analysis.kernel();
    const AccessTable& accesses = analysis.accesses();
    slice_.sync_operations.resize(kernel.instructions.size());
    outlines_.reserve(kernel.instructions.size());
    std::vector<bool> window_readers;
    for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
      const Traits& kind = traits(kernel.arch, analysis[index]);
      Outline& outline = outlines_.emplace_back(outline_of(accesses[index]));
      outline.always_counts = kind.space == MemorySpace::local;
      if (kind.space == MemorySpace::generic && kind.async != AsyncRole::copy &&
          role_of(kernel.arch, analysis[index]) == Role::none) {
        if (window_readers.empty()) window_readers = find_window_readers(operations_);
        if (!window_readers[index]) continue;
      }
      if (const auto own = decode_sync_operation(operations_, index)) {
        slice_.sync_operations[index] = std::make_unique<SyncOperation>(*own);
        outline.always_counts = true;
      }
    }
    for (const Block& block : analysis.flow().blocks) outlines_[block.end - 1].always_counts = true;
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
        for (uint32_t index = block.end; index-- > block.begin;) {
          if (may_count(outlines_[index], needed)) step_back(index, needed);
        }
        on_entry[number] = needed;
      }
      if (slots_.size() != slots) seen.assign(seen.size(), false);
    }
    return collect();
  }

 private:
  static bool may_count(const Outline& outline, const Needed& needed) {
    bool counts = outline.always_counts;
    for (Location location = outline.first; location < outline.end; ++location) counts |= needed[location];
    for (uint32_t left = outline.flags; left != 0; left &= left - 1)
      counts |= needed[first_predicate_location + std::countr_zero(left)];
    return counts;
  }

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
    if (gives_needed(operation, needed)) {
      outlines_[index].computes = true;
      const bool decides = std::ranges::any_of(operation.flags, [&](uint8_t flag) {
        return flag < true_flag && needed[first_deciding_flag + flag];
      });
      if (decides) outlines_[index].decides = true;
      if (operation.guard.is_constant()) forget_results(operation, needed);
      for (const FlagUse use : operation.conditions) {
        if (decides) needed.set(first_deciding_flag + use.flag);
      }
      need_sources(operation, needed);
    }
    if (const SyncOperation* own = slice_.sync_operations[index].get()) {
      need_conditions(needed, operation);
      if (!runs_if_it_may(own->role)) needed.set(first_deciding_flag + operation.guard.flag);
      for (const Pointer& pointer : own->data) need(needed, pointer.address);
      if (own->mbarrier) need(needed, *own->mbarrier);
      need(needed, own->amount);
      if (!own->data.empty() && hands_over_words(operation)) need_stored(needed, operation);
    }
    if (!outlines_[index].always_counts) return;
    const FlowKind flow = traits(analysis_.kernel().arch, analysis_[index]).flow;
    if (flow != FlowKind::next) need_conditions(needed, operation);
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

  Slice collect() {
    const Arch arch = analysis_.kernel().arch;
    uint8_t counters = 0;
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      if (const SyncOperation* own = slice_.sync_operations[index].get())
        counters |= scoreboard_bit(counting_scoreboard(own->role, analysis_[index].control));
    }
    slice_.first_step.reserve(outlines_.size() + 1);
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      slice_.first_step.push_back(slice_.steps.size());
      ScoreboardWaits waits = scoreboard_waits(arch, analysis_[index]);
      waits.mask &= counters;
      const SyncOperation* own = slice_.sync_operations[index].get();
      const Outline& outline = outlines_[index];
      if (outline.computes || own != nullptr || waits.mask != 0 || waits.counted != Control::no_scoreboard) {
        slice_.steps.push_back({index, own != nullptr ? own->role : Role::none, outline.computes,
                                outline.decides, waits, &operations_[index], own});
      }
    }
    slice_.first_step.push_back(slice_.steps.size());
    return std::move(slice_);
  }

  const KernelAnalysis& analysis_;
  Slice slice_;
  const SomeOperations& operations_;
  std::vector<Outline> outlines_;
  std::set<int64_t> slots_;  // of the stack, by their offset from the register
};

}  // namespace

Slice find_slice(const KernelAnalysis& analysis) { return Slicer(analysis).find(); }

}  // namespace warpsmith::sync
