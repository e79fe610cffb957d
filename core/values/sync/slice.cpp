#include "core/values/sync/slice.hpp"

#include <bitset>
#include <numeric>

#include "core/analysis/flow.hpp"
#include "core/values/sync/generic_addresses.hpp"
#include "core/values/sync/unknowns.hpp"
#include "core/values/warp.hpp"

namespace warpsmith::sync {
namespace {

// How much of a value is needed.
enum class Need : uint8_t { none, if_known, stand_in };

class Needed {
 public:
  bool has(Location location) const { return any_[location]; }
  Need at(Location location) const {
    return !any_[location] ? Need::none : stand_ins_[location] ? Need::stand_in : Need::if_known;
  }
  // Whether the flag decides on a copy or an arrival.
  bool decides(uint8_t flag) const { return (deciding_ >> flag & 1) != 0; }

  void add(Location location, Need need) {
    any_[location] = true;
    if (need == Need::stand_in) stand_ins_[location] = true;
  }
  void add(const Input& input, Need need) {
    if (input.kind != Input::Kind::reg || input.value + 1 >= first_predicate_location) return;
    add(input.value, need);
    if (input.pair) add(input.value + 1, need);
  }
  void add(const Address& address) {
    add(address.base, Need::stand_in);
    add(address.uniform, Need::stand_in);
  }
  void add_conditions(const Operation& operation, Need need) {
    add(location_of_flag(operation.guard.flag), need);
    for (const FlagUse use : operation.conditions) add(location_of_flag(use.flag), need);
  }
  void add_stored(const Operation& store, Need need) {
    for (uint32_t word = 0; 4 * word < store.memory->bytes && !store.sources.empty(); ++word)
      add(stored_word(store, word), need);
  }
  void add_deciding(uint8_t flag) { deciding_ |= 1U << flag; }
  void remove_results(const Operation& operation) {
    for (Location word = 0; word < operation.result_count; ++word) remove(result_word(operation, word));
    for (const uint8_t flag : operation.flags) remove(location_of_flag(flag)), deciding_ &= ~(1U << flag);
  }

  void operator|=(const Needed& other) {
    any_ |= other.any_;
    stand_ins_ |= other.stand_ins_;
    deciding_ |= other.deciding_;
  }
  friend bool operator==(const Needed&, const Needed&) = default;

 private:
  void remove(Location location) { any_[location] = stand_ins_[location] = false; }

  std::bitset<location_of_flag(flag_count)> any_, stand_ins_;
  uint32_t deciding_ = 0;
};

bool on_stack(const Operation& operation) {
  return operation.memory && operation.memory->addresses[0].space == MemorySpace::local;
}

// What an instruction may write, from its accesses. It saves decoding most of them.
struct Outline {
  uint16_t first = 0, end = 0;  // registers
  uint32_t flags = 0;
  bool always_counts = false;  // it has a role or uses the stack
  bool decides = false;
  Need need = Need::none;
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
  Slicer(const KernelAnalysis& analysis, const Environment& environment)
      : analysis_(analysis),
        flow_(analysis.flow()),
        arch_(analysis.kernel().arch),
        slice_{SomeOperations(analysis)},
        operations_(slice_.operations),
        blind_(find_blind_instructions(analysis, environment)),
        matters_(flow_.blocks.size()) {
    find_roles();
    find_blocks_that_matter();
  }

  Slice find() {
    std::vector<Needed> on_entry(flow_.blocks.size());
    std::vector<Needed> on_exit(flow_.blocks.size());
    std::vector<bool> seen(flow_.blocks.size());
    for (bool grew = true; grew;) {
      grew = slots_grew_ = false;
      for (size_t at = flow_.order.size(); at-- > 0;) {
        const uint32_t number = flow_.order[at];
        const Block& block = flow_.blocks[number];
        Needed needed;
        for (const Edge edge : block.successors) needed |= on_entry[edge.block];
        if (branch_matters(number)) need_branch(block.end - 1, needed);
        if (!seen[number] || needed != on_exit[number]) {
          seen[number] = grew = true;
          on_exit[number] = needed;
          for (uint32_t index = block.end; index-- > block.begin;) {
            if (may_count(outlines_[index], needed)) step_back(index, needed);
          }
          on_entry[number] = needed;
        }
        slice_.landing[number] = matters_[number] ? number : slice_.landing[block.successors[0].block];
      }
      if (slots_grew_) seen.assign(seen.size(), false);
    }
    return collect();
  }

 private:
  void find_roles() {
    const AccessTable& accesses = analysis_.accesses();
    const size_t count = flow_.block_of.size();
    slice_.sync_operations.resize(count);
    outlines_.reserve(count);
    std::vector<bool> window_readers;
    for (uint32_t index = 0; index < count; ++index) {
      const Traits& kind = traits(arch_, analysis_[index]);
      Outline& outline = outlines_.emplace_back(outline_of(accesses[index]));
      outline.always_counts = kind.space == MemorySpace::local;
      if (kind.space == MemorySpace::generic && kind.async != AsyncRole::copy &&
          role_of(arch_, analysis_[index]) == Role::none) {
        if (window_readers.empty()) window_readers = find_window_readers(operations_);
        if (!window_readers[index]) continue;
      }
      if (const auto own = decode_sync_operation(operations_, index)) {
        slice_.sync_operations[index] = std::make_unique<SyncOperation>(*own);
        outline.always_counts = matters_[flow_.block_of[index]] = true;
        counters_ |= scoreboard_bit(counting_scoreboard(own->role, analysis_[index].control));
      }
    }
  }

  void find_blocks_that_matter() {
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      ScoreboardWaits waits = scoreboard_waits(arch_, analysis_[index]);
      waits.mask &= counters_;
      if (waits.mask == 0 && waits.counted == Control::no_scoreboard) continue;
      waits_.emplace_back(index, waits);
      matters_[flow_.block_of[index]] = true;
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

  bool branch_matters(uint32_t number) {
    const std::vector<Edge>& sides = flow_.blocks[number].successors;
    const auto leads_elsewhere = [&](Edge edge) {
      return slice_.landing[edge.block] != slice_.landing[sides[0].block];
    };
    if (std::ranges::any_of(sides, leads_elsewhere)) slice_.branch_matters[number] = matters_[number] = true;
    return slice_.branch_matters[number];
  }

  void need_branch(uint32_t index, Needed& needed) const {
    const FlowKind kind = traits(arch_, analysis_[index]).flow;
    if (kind == FlowKind::next) return;
    needed.add_conditions(operations_[index], Need::if_known);
    if (kind != FlowKind::indirect_branch) return;
    for (const Input& source : operations_[index].sources) needed.add(source, Need::stand_in);
  }

  static bool may_count(const Outline& outline, const Needed& needed) {
    bool counts = outline.always_counts;
    for (Location location = outline.first; location < outline.end; ++location)
      counts |= needed.has(location);
    for (uint32_t left = outline.flags; left != 0; left &= left - 1)
      counts |= needed.has(location_of_flag(std::countr_zero(left)));
    return counts;
  }

  // Words of the stack go by their offset from the register.
  Need& slot_of(const Operation& access, uint32_t byte) {
    return slots_[static_cast<uint32_t>(access.memory->addresses[0].offset + byte) / 4 % slots_.size()];
  }

  Need need_of_results(const Operation& operation, const Needed& needed) {
    Need most = Need::none;
    for (Location word = 0; word < operation.result_count; ++word)
      most = std::max(most, needed.at(result_word(operation, word)));
    for (const uint8_t flag : operation.flags) {
      if (flag < true_flag) most = std::max(most, needed.at(location_of_flag(flag)));
    }
    if (on_stack(operation) && operation.memory->effect != Effect::load) {
      for (uint32_t byte = 0; byte < operation.memory->bytes; byte += 4)
        most = std::max(most, slot_of(operation, byte));
    }
    return most;
  }

  bool is_blind(uint32_t index) const { return blind_[index] && outlines_[index].need == Need::if_known; }

  void step_back(uint32_t index, Needed& needed) {
    const Operation& operation = operations_[index];
    if (const Need need = need_of_results(operation, needed); need != Need::none) {
      Outline& outline = outlines_[index];
      outline.need = need;
      matters_[flow_.block_of[index]] = true;
      const bool decides = std::ranges::any_of(
          operation.flags, [&](uint8_t flag) { return flag < true_flag && needed.decides(flag); });
      outline.decides |= decides;
      if (!is_guarded(operation)) needed.remove_results(operation);
      for (const FlagUse use : operation.conditions) {
        if (decides) needed.add_deciding(use.flag);
      }
      need_sources(index, need, needed);
    }
    if (const SyncOperation* own = slice_.sync_operations[index].get()) {
      needed.add(location_of_flag(operation.guard.flag),
                 own->role == Role::access ? Need::stand_in : Need::if_known);
      if (!runs_if_it_may(own->role)) needed.add_deciding(operation.guard.flag);
      for (const Pointer& pointer : own->data) needed.add(pointer.address);
      if (own->mbarrier) needed.add(*own->mbarrier);
      needed.add(own->amount, Need::if_known);
      if (!own->data.empty() && hands_over_words(operation)) needed.add_stored(operation, Need::stand_in);
    }
  }

  void need_sources(uint32_t index, Need need, Needed& needed) {
    const Operation& operation = operations_[index];
    needed.add_conditions(operation, need);
    if (on_stack(operation)) {
      needed.add(operation.memory->addresses[0]);
      needed.add_stored(operation, need);
      for (uint32_t byte = 0; byte < operation.memory->bytes && operation.memory->effect == Effect::load;
           byte += 4) {
        Need& slot = slot_of(operation, byte);
        if (slot < need) slot = need, slots_grew_ = true;
      }
    } else if (operation.op != Op::opaque) {
      for (const Input& source : operation.sources) {
        if (!is_blind(index)) needed.add(source, need);
      }
      for (const uint8_t flag : packed_flags(operation)) needed.add(location_of_flag(flag), need);
    }
  }

  Slice collect() {
    slice_.first_step.reserve(outlines_.size() + 1);
    auto waits = waits_.begin();
    for (uint32_t index = 0; index < outlines_.size(); ++index) {
      slice_.first_step.push_back(slice_.steps.size());
      const SyncOperation* own = slice_.sync_operations[index].get();
      const Outline& outline = outlines_[index];
      const bool has_waits = waits != waits_.end() && waits->first == index;
      if (outline.need == Need::none && own == nullptr && !has_waits) continue;
      slice_.steps.push_back({.instruction = index,
                              .role = own != nullptr ? own->role : Role::none,
                              .computes = outline.need != Need::none,
                              .decides = outline.decides,
                              .estimates = outline.need == Need::stand_in,
                              .blind = is_blind(index),
                              .waits = has_waits ? waits++->second : ScoreboardWaits{},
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
  std::vector<bool> blind_;
  std::vector<bool> matters_;  // by block
  std::vector<Outline> outlines_;
  uint8_t counters_ = 0;  // the scoreboards that count groups
  std::vector<std::pair<uint32_t, ScoreboardWaits>> waits_;
  std::array<Need, Warp::stack_slots> slots_{};
  bool slots_grew_ = false;
};

}  // namespace

Slice find_slice(const KernelAnalysis& analysis, const Environment& environment) {
  return Slicer(analysis, environment).find();
}

}  // namespace warpsmith::sync
