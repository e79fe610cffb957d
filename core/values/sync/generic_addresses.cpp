#include "core/values/sync/generic_addresses.hpp"

#include <bitset>
#include <ranges>
#include <set>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/isa/form.hpp"
#include "core/machine/timing.hpp"
#include "core/values/operands.hpp"

namespace warpsmith::sync {
namespace {

using Registers = std::bitset<first_predicate_location>;

using Locations = std::ranges::iota_view<Location, Location>;

Locations registers_of(const Access& access) {
  const Location first = std::min(location_of(access.first), first_predicate_location);
  return Locations(first, std::min(first + access.count, first_predicate_location));
}

class WindowFinder {
 public:
  explicit WindowFinder(const SomeOperations& operations)
      : operations_(operations),
        analysis_(operations.analysis()),
        accesses_(analysis_.accesses()),
        flow_(analysis_.flow()),
        readers_(flow_.block_of.size()),
        has_origin_(flow_.blocks.size()) {}

  std::vector<bool> find() {
    static const Symbol window("SR_SWINHI");
    bool any = false;
    const auto may_read_it = [](const Form& form) { return form.has_name && form.operands.size() == 2; };
    for (const uint32_t index : select_by_form(analysis_, may_read_it)) {
      if (analysis_[index].operands[1].terms[0].name == window)
        any = readers_[index] = has_origin_[flow_.block_of[index]] = true;
    }
    std::vector<Registers> on_entry(any ? flow_.blocks.size() : 0);
    // What is spilled may be loaded again anywhere.
    for (size_t spilled = SIZE_MAX; any && std::exchange(spilled, slots_.size()) != slots_.size();) {
      sweep_until_settled(flow_, [&](uint32_t number, auto again) {
        const Block& block = flow_.blocks[number];
        Registers held = on_entry[number];
        if (held.none() && !has_origin_[number] && slots_.empty()) return;
        for (uint64_t& version : versions_) version = ++last_version_;
        has_cleared_ = false;
        for (uint32_t index = block.begin; index < block.end; ++index) step(index, held);
        for (const Edge edge : block.successors) {
          if ((held & ~on_entry[edge.block]).none()) continue;
          on_entry[edge.block] |= held;
          again(edge.block);
        }
      });
    }
    return std::move(readers_);
  }

 private:
  // False if it changes neither what is held nor a guard that matters.
  bool may_touch(uint32_t index, const Registers& held) const {
    bool any = !slots_.empty();
    for (const Access& access : accesses_[index]) {
      const Location first = location_of(access.first);
      any |= first >= first_predicate_location
                 ? access.write && has_cleared_
                 : access.count > 2 || held[first] || held[first + access.count - 1];
    }
    return any;
  }

  void step(uint32_t index, Registers& held) {
    if (!readers_[index] && !may_touch(index, held)) return;
    const Guard guard = analysis_[index].guard;
    const uint64_t condition = 2 * versions_[condition_of(guard.reg, false).flag] + (guard.negated ? 1 : 0);
    bool derived = readers_[index];
    for (const Access& access : accesses_[index]) {
      for (const Location location : access.write ? Locations() : registers_of(access))
        derived |= held[location] && cleared_if_[location] != condition;
    }
    readers_[index] = derived;
    if (derived || !slots_.empty()) {
      const MemorySpace space = traits(analysis_.kernel().arch, analysis_[index]).space;
      if (space != MemorySpace::none) derived = space == MemorySpace::local && use_stack(index, derived);
    }
    for (const Access& access : accesses_[index]) {
      if (!access.write) continue;
      if (location_of(access.first) >= first_predicate_location)
        versions_[condition_of(access.first, false).flag] = ++last_version_;
      for (const Location location : registers_of(access)) {
        if (derived || guard.always()) held[location] = derived;
        cleared_if_[location] = derived ? 0 : condition;
        has_cleared_ |= !derived && held[location];
      }
    }
  }

  // Returns whether it may load such a value. A walk keeps track of no other memory.
  bool use_stack(uint32_t index, bool derived) {
    const MemoryOperation* memory = operations_[index].memory.get();
    if (memory == nullptr) return false;
    const int64_t offset = memory->addresses[0].offset;
    for (uint32_t byte = 0; derived && byte < memory->bytes; byte += 4) slots_.insert(offset + byte);
    return slots_.lower_bound(offset) != slots_.lower_bound(offset + memory->bytes);
  }

  const SomeOperations& operations_;
  const KernelAnalysis& analysis_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  std::vector<bool> readers_;
  std::vector<bool> has_origin_;  // by block
  std::set<int64_t> slots_;       // of the stack, by their offset from the register
  // Within a block, a register that is written under a guard holds that value for whatever has the same
  // guard.
  std::array<uint64_t, flag_count> versions_{};  // of the predicates
  uint64_t last_version_ = 0;
  std::array<uint64_t, first_predicate_location> cleared_if_{};
  bool has_cleared_ = false;  // any that is held, in this block
};

}  // namespace

std::vector<bool> find_window_readers(const SomeOperations& operations) {
  return WindowFinder(operations).find();
}

}  // namespace warpsmith::sync
