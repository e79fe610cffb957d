// LDGSTS copies reach shared memory some time after LDGDEPBAR has put them in a group and that group's
// scoreboard has counted down. Addresses are rarely known, so a load is reported in two cases only: it names
// the very address of an unfinished copy, or nothing but unfinished copies can have filled shared memory.
#include <algorithm>
#include <array>
#include <bitset>
#include <numeric>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t none = UINT32_MAX;

// For each scoreboard, how many groups committed since a copy count on it.
using Groups = std::array<uint8_t, Control::scoreboard_count>;

bool is_finished_by(const Groups& groups, ScoreboardWaits waits) {
  for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
    if (((waits.mask >> scoreboard) & 1) != 0 && groups[scoreboard] > 0) return true;
  }
  return waits.counted < Control::scoreboard_count && groups[waits.counted] > waits.remaining;
}

struct SharedBytes {
  Register general{RegisterFile::general}, uniform{RegisterFile::uniform};
  Symbol scale;
  int32_t begin = 0, end = 0;

  bool overlaps(const SharedBytes& other) const {
    return general == other.general && uniform == other.uniform && scale == other.scale &&
           begin < other.end && other.begin < end;
  }
};

// What the instruction's first address names.
SharedBytes shared_bytes(const Instruction& instruction) {
  SharedBytes bytes;
  const auto address = std::ranges::find_if(instruction.operands, [](const Operand& operand) {
    return !operand.terms.empty() && operand.is_address();
  });
  if (address == instruction.operands.end()) return bytes;
  for (const Term& term : address->terms) {
    if (term.kind != TermKind::reg)
      bytes.begin += static_cast<int32_t>(term.value % (1 << 24));  // no offset has more bits
    else if (term.reg.file == RegisterFile::uniform)
      bytes.uniform = term.reg;
    else
      std::tie(bytes.general, bytes.scale) = std::pair(term.reg, term.suffix);
  }
  bytes.end = bytes.begin + (instruction.has_modifier("128") ? 16 : instruction.has_modifier("64") ? 8 : 4);
  return bytes;
}

struct Copy {
  uint32_t index = 0;
  SharedBytes bytes;
  Groups fewest{};            // on any path
  Condition awaited_under{};  // the guard of a DEPBAR that has waited for it
  bool doubted = false;  // a branch has led it around a wait, perhaps only where nothing is copied or read
};

struct CopyState {
  static constexpr size_t most_copies = 64;
  std::vector<Copy> copies;  // unfinished on some path, with their address registers unchanged
  uint32_t first = none;     // a copy that some path has issued
  Groups most{};             // since that one, on any path
  bool filled = false;       // some path has stored to shared memory or finished a copy

  bool merge(const CopyState& other) {
    bool changed = (first == none && other.first != none) || (!filled && other.filled);
    if (first == none) first = other.first;
    filled |= other.filled;
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count && !filled; ++scoreboard) {
      changed |= other.most[scoreboard] > most[scoreboard];
      most[scoreboard] = std::max(most[scoreboard], other.most[scoreboard]);
    }
    if (copies.empty()) {
      copies = other.copies;
      return changed || !copies.empty();
    }
    for (const Copy& copy : other.copies) {
      const auto same = std::ranges::find(copies, copy.index, &Copy::index);
      if (same == copies.end()) {
        if (copies.size() == most_copies) continue;
        copies.push_back(copy);
        changed = true;
        continue;
      }
      if (same->awaited_under != copy.awaited_under)
        changed |= std::exchange(same->awaited_under, {}).exists();
      changed |= copy.doubted && !std::exchange(same->doubted, true);
      for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
        changed |= copy.fewest[scoreboard] < same->fewest[scoreboard];
        same->fewest[scoreboard] = std::min(same->fewest[scoreboard], copy.fewest[scoreboard]);
      }
    }
    return changed;
  }
};

// For each block, the number of instructions with that role that stand before it.
std::vector<uint32_t> count_before(const Steps& steps, AsyncRole role) {
  std::vector<uint32_t> counts(steps.flow.blocks.size() + 1);
  for (const uint32_t index : steps.asynchronous())
    counts[steps.flow.block_of[index] + 1] += steps[index].traits->async == role ? 1 : 0;
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

class CopyChecker {
 public:
  explicit CopyChecker(const Steps& steps) : steps_(steps) {}

  // Reports to `out` if there is one.
  void scan(uint32_t number, CopyState& state, std::vector<Hazard>* out) const {
    // Once shared memory is filled, only a new copy can bring a hazard.
    if (state.filled && state.copies.empty() && copies_before_[number] == copies_before_[number + 1]) return;
    const Block& block = steps_.flow.blocks[number];
    // Has every register that a copy's address names.
    std::bitset<first_variable_location> addressing;
    const auto note_address = [&](const Copy& copy) {
      for (const Register reg : {copy.bytes.general, copy.bytes.uniform}) {
        if (!reg.is_constant()) addressing.set(location_of(reg));
      }
    };
    std::ranges::for_each(state.copies, note_address);
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Step& step = steps_[index];
      if (step.awaited() != 0) {
        state.filled |= is_finished_by(state.most, step.waits);
        std::erase_if(state.copies,
                      [&](const Copy& copy) { return is_finished_by(copy.fewest, step.waits); });
        wait_under_guard(step, state);
      }
      if (step.traits->space != MemorySpace::none && !step.never) access_memory(index, state, out);
      if (state.copies.empty()) continue;
      if (step.traits->async == AsyncRole::copy) note_address(state.copies.back());
      for (size_t at = 0; step.predicates_written != 0 && at < state.copies.size(); ++at) {
        Condition& awaited_under = state.copies[at].awaited_under;
        if ((awaited_under.predicate_bit() & step.predicates_written) != 0) awaited_under = {};
      }
      for (const Access& access : steps_.accesses(index)) {
        const auto written = [&](Register reg) {
          return reg.file == access.first.file && reg.number >= access.first.number &&
                 reg.number < access.first.number + access.count;
        };
        bool named = false;
        for (Location part = 0; access.write && part < access.count; ++part)
          named |= addressing[location_of(access.first) + part];
        if (!named) continue;
        std::erase_if(state.copies, [&](const Copy& copy) {
          return written(copy.bytes.general) || written(copy.bytes.uniform);
        });
      }
    }
    if (block.calls_outside) state = {.filled = true};
  }

 private:
  static void wait_under_guard(const Step& step, CopyState& state) {
    state.filled |= is_finished_by(state.most, step.guarded_waits);
    for (Copy& copy : state.copies) {
      if (is_finished_by(copy.fewest, step.guarded_waits)) copy.awaited_under = step.guard;
    }
  }

  void access_memory(uint32_t index, CopyState& state, std::vector<Hazard>* out) const {
    const Step& step = steps_[index];
    const Traits& traits = *step.traits;
    const Instruction& instruction = steps_.kernel.instructions[index];
    if (traits.async == AsyncRole::copy) {
      if (state.first == none) state.first = index;
      std::erase_if(state.copies, [&](const Copy& copy) { return copy.index == index; });
      if (!step.guard.exists() && state.copies.size() < CopyState::most_copies) {
        state.copies.push_back({index, shared_bytes(instruction)});
      }
    } else if (traits.async == AsyncRole::copy_commit) {
      commit(step.control.write_scoreboard, state);
    } else if (has_trait(steps_.kernel.arch, instruction, Trait::mbarrier_commit)) {
      // An mbarrier takes over, and we cannot follow its phases.
      state = {.filled = true};
    } else if (traits.effect == Effect::load || traits.async == AsyncRole::warpgroup_mma) {
      if (traits.space == MemorySpace::shared && out != nullptr) check_load(index, state, *out);
    } else if ((traits.space == MemorySpace::shared || traits.space == MemorySpace::generic) &&
               traits.effect != Effect::fence) {
      state.filled = true;
    }
  }

  static void commit(uint8_t scoreboard, CopyState& state) {
    constexpr uint8_t beyond_any_count = 64;
    if (scoreboard >= Control::scoreboard_count) return;
    const auto count = [&](Groups& groups) {
      groups[scoreboard] += groups[scoreboard] < beyond_any_count ? 1 : 0;
    };
    if (state.first != none) count(state.most);
    for (Copy& copy : state.copies) count(copy.fewest);
  }

  // Other threads may read the copy, so the wait goes before the BAR that lets them, or else before the
  // arrival that lets another warp start the MMA. A branch that led around one wait must not lead around this
  // one.
  uint32_t place_of_wait(uint32_t copy, uint32_t load, bool skipped) const {
    const uint32_t first = skipped       ? steps_.flow.blocks[steps_.flow.block_of[load]].begin
                           : copy < load ? copy
                                         : 0;
    if (!places_) places_ = find_places();
    const auto last_of = [&](const std::vector<uint32_t>& lines, uint32_t otherwise) {
      const auto after = std::ranges::lower_bound(lines, load);
      return after != lines.begin() && after[-1] >= first ? after[-1] : otherwise;
    };
    const bool multiplies = steps_[load].traits->async == AsyncRole::warpgroup_mma;
    return last_of(places_->barriers, multiplies ? last_of(places_->arrivals, load) : load);
  }

  struct Places {
    std::vector<uint32_t> barriers, arrivals;
  };
  Places find_places() const {
    Places places;
    for (uint32_t index = 0; index < steps_.size(); ++index) {
      if (has_trait(steps_.kernel.arch, steps_.kernel.instructions[index], Trait::barrier))
        places.barriers.push_back(index);
      if (steps_[index].always(AsyncRole::warpgroup_arrive)) places.arrivals.push_back(index);
    }
    return places;
  }

  void check_load(uint32_t index, CopyState& state, std::vector<Hazard>& out) const {
    if (state.first == none || (state.filled && state.copies.empty())) return;
    // An MMA names its matrices through a descriptor, so its address is never known.
    const bool multiplies = steps_[index].traits->async == AsyncRole::warpgroup_mma;
    const SharedBytes loaded = multiplies ? SharedBytes() : shared_bytes(steps_.kernel.instructions[index]);
    const auto copy = std::ranges::find_if(state.copies, [&](const Copy& own) {
      const bool awaited =
          own.awaited_under.exists() && steps_[index].implied.includes(Conditions(own.awaited_under));
      return own.bytes.overlaps(loaded) && !awaited;
    });
    if (copy == state.copies.end() && state.filled) return;
    const Groups& groups = copy == state.copies.end() ? state.most : copy->fewest;
    const auto scoreboard = std::ranges::find_if(groups, [](uint8_t count) { return count > 0; });
    const uint32_t producer = copy == state.copies.end() ? state.first : copy->index;
    const bool doubted = copy != state.copies.end() && copy->doubted;
    out.push_back({.kind = HazardKind::copy_not_awaited,
                   .producer = producer,
                   .consumer = index,
                   .consumer_operand = multiplies ? Access::implicit : int8_t{1},
                   .scoreboard = scoreboard == groups.end()
                                     ? Control::no_scoreboard
                                     : static_cast<uint8_t>(scoreboard - groups.begin()),
                   .previous = place_of_wait(producer, index, doubted),
                   .certainty = doubted ? Certainty::doubtful : Certainty::certain,
                   .origin = Origin::published});
    state = {.filled = true};
  }

  const Steps& steps_;
  std::vector<uint32_t> copies_before_ = count_before(steps_, AsyncRole::copy);
  mutable std::optional<Places> places_;  // from the first hazard on
};

}  // namespace

void find_unawaited_copies(const Steps& steps, Hazards& out) {
  if (!steps.has(AsyncRole::copy)) return;
  const CopyChecker checker(steps);
  const std::vector<uint32_t> waits_before = count_before(steps, AsyncRole::count_wait);
  std::vector<CopyState> before(steps.flow.blocks.size());
  before[0].filled = is_function(steps.kernel);
  CopyState state;
  const auto visit = [&](uint32_t number, auto again) {
    checker.scan(number, state = before[number], nullptr);
    for (const Edge edge : steps.flow.blocks[number].successors) {
      CopyState sent = state;
      if (edge.kind == EdgeKind::jump && waits_before[edge.block] > waits_before[number + 1]) {
        for (Copy& copy : sent.copies) copy.doubted = true;
      }
      if (before[edge.block].merge(sent)) again(edge.block);
    }
  };
  // Only once a block has settled is it known that no path has filled shared memory.
  sweep_until_settled(steps.flow, visit, [&](uint32_t number) {
    checker.scan(number, state = std::move(before[number]), &out.hazards);
  });
}

}  // namespace warpsmith
