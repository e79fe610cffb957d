// LDGSTS copies reach shared memory some time after LDGDEPBAR has put them in a group and that group's
// scoreboard has counted down. Addresses are rarely known, so a load is reported in two cases only: it names
// the very address of an unfinished copy, or nothing but unfinished copies can have filled shared memory.
#include <algorithm>
#include <array>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/parts.hpp"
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
  int64_t begin = 0, end = 0;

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
      bytes.begin += term.value;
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
  Groups fewest{};       // on any path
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
    for (const Copy& copy : other.copies) {
      const auto same = std::ranges::find(copies, copy.index, &Copy::index);
      if (same == copies.end()) {
        if (copies.size() == most_copies) continue;
        copies.push_back(copy);
        changed = true;
        continue;
      }
      changed |= copy.doubted && !std::exchange(same->doubted, true);
      for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
        changed |= copy.fewest[scoreboard] < same->fewest[scoreboard];
        same->fewest[scoreboard] = std::min(same->fewest[scoreboard], copy.fewest[scoreboard]);
      }
    }
    return changed;
  }
};

// For each block, the number of DEPBARs that stand before it.
std::vector<uint32_t> count_waits_before(const Steps& steps) {
  std::vector<uint32_t> counts{0};
  for (const Block& block : steps.flow.blocks) {
    counts.push_back(counts.back());
    for (uint32_t index = block.begin; index < block.end; ++index)
      counts.back() += steps[index].traits->async == AsyncRole::count_wait ? 1 : 0;
  }
  return counts;
}

class CopyChecker {
 public:
  explicit CopyChecker(const Steps& steps) : steps_(steps) {}

  // Reports to `out` if there is one.
  void scan(const Block& block, CopyState& state, std::vector<Hazard>* out) const {
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Step& step = steps_[index];
      if (step.awaited() != 0) {
        state.filled |= is_finished_by(state.most, step.waits);
        std::erase_if(state.copies,
                      [&](const Copy& copy) { return is_finished_by(copy.fewest, step.waits); });
      }
      if (step.traits->space != MemorySpace::none && !step.never) access_memory(index, state, out);
      if (state.copies.empty()) continue;
      for (const Access& access : steps_.accesses(index)) {
        const auto written = [&](Register reg) {
          return reg.file == access.first.file && reg.number >= access.first.number &&
                 reg.number < access.first.number + access.count;
        };
        if (!access.write) continue;
        std::erase_if(state.copies, [&](const Copy& copy) {
          return written(copy.bytes.general) || written(copy.bytes.uniform);
        });
      }
    }
    if (block.calls_outside) state = {.filled = true};
  }

 private:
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
    } else if (instruction.mnemonic == "ARRIVES") {
      // An mbarrier takes over, and we cannot follow its phases.
      state = {.filled = true};
    } else if (traits.effect == Effect::load) {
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

  void check_load(uint32_t index, CopyState& state, std::vector<Hazard>& out) const {
    if (state.first == none || (state.filled && state.copies.empty())) return;
    const SharedBytes loaded = shared_bytes(steps_.kernel.instructions[index]);
    const auto copy =
        std::ranges::find_if(state.copies, [&](const Copy& own) { return own.bytes.overlaps(loaded); });
    if (copy == state.copies.end() && state.filled) return;
    const Groups& groups = copy == state.copies.end() ? state.most : copy->fewest;
    const auto scoreboard = std::ranges::find_if(groups, [](uint8_t count) { return count > 0; });
    out.push_back({.kind = HazardKind::copy_not_awaited,
                   .producer = copy == state.copies.end() ? state.first : copy->index,
                   .consumer = index,
                   .consumer_operand = 1,
                   .scoreboard = scoreboard == groups.end()
                                     ? Control::no_scoreboard
                                     : static_cast<uint8_t>(scoreboard - groups.begin()),
                   .certain = copy == state.copies.end() || !copy->doubted,
                   .origin = Origin::published});
    state = {.filled = true};
  }

  const Steps& steps_;
};

}  // namespace

void find_unawaited_copies(const Steps& steps, Hazards& out) {
  if (!steps.has(AsyncRole::copy)) return;
  const CopyChecker checker(steps);
  const std::vector<uint32_t> waits_before = count_waits_before(steps);
  std::vector<CopyState> before(steps.flow.blocks.size());
  before[0].filled = is_function(steps.kernel);
  CopyState state;
  sweep_until_settled(steps.flow, [&](uint32_t number, auto again) {
    checker.scan(steps.flow.blocks[number], state = before[number], nullptr);
    for (const Edge edge : steps.flow.blocks[number].successors) {
      CopyState sent = state;
      if (edge.kind == EdgeKind::jump && waits_before[edge.block] > waits_before[number + 1]) {
        for (Copy& copy : sent.copies) copy.doubted = true;
      }
      if (before[edge.block].merge(sent)) again(edge.block);
    }
  });
  // Only now is it known that no path has filled shared memory.
  for (const uint32_t number : steps.flow.order)
    checker.scan(steps.flow.blocks[number], before[number], &out.hazards);
}

}  // namespace warpsmith
