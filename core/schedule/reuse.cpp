#include "core/schedule/reuse.hpp"

#include <utility>

#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr int slot_count = 4;
// In instructions. Another warp will have had the cache before a later read.
constexpr int max_distance = 32;

// The first instruction of the straight run that each instruction lies in. The cache is trusted only there.
std::vector<int32_t> run_starts(const Kernel& kernel) {
  std::vector<int32_t> starts(kernel.instructions.size() + 1);
  for (const Label& label : kernel.labels) starts[label.index] = static_cast<int32_t>(label.index);
  for (int32_t index = 1; index < std::ssize(kernel.instructions); ++index) {
    const Instruction& previous = kernel.instructions[index - 1];
    const Traits& kind = traits(kernel.arch, previous);
    const bool breaks = kind.flow != FlowKind::next || kind.effect == Effect::pinned || !previous.form;
    starts[index] = breaks ? index : std::max(starts[index], starts[index - 1]);
  }
  return starts;
}

BankSource* in_slot(BankSources& sources, int slot) {
  auto* found = std::ranges::find(sources, slot, &BankSource::slot);
  return found == sources.end() ? nullptr : found;
}

// `reader` is the next to read a source of `keeper` through the same slot, and its value is unchanged. A flag
// there is safe whatever the cache holds.
struct Chance {
  int32_t keeper = 0;
  int32_t reader = 0;
  int8_t slot = 0;
  bool saves_cycle = false;  // the reader has another source in that bank
};

bool shares_bank(Arch arch, const BankSources& sources, const BankSource& source) {
  return std::ranges::any_of(sources, [&](const BankSource& other) {
    if (other.first == source.first || is_variable(source.first) || is_variable(other.first)) return false;
    return bank_of(arch, other.first) == bank_of(arch, source.first);
  });
}

// Doubles and matrices do not take their sources from the cache of the other units. A value kept for them
// would stay there, and a later read would get it after the register has changed.
bool share_cache(Arch arch, const Instruction& first, const Instruction& second) {
  const auto is_apart = [](const Traits& kind) {
    return kind.pipe == Pipe::fp64 || kind.pipe == Pipe::tensor;
  };
  const Traits& one = traits(arch, first);
  const Traits& other = traits(arch, second);
  return one.group_id == other.group_id || (!is_apart(one) && !is_apart(other));
}

// By reader.
std::vector<Chance> find_chances(const Kernel& kernel, const AccessTable& accesses,
                                 const std::vector<int32_t>& starts, std::vector<BankSources>& plan) {
  struct History {
    int32_t written = -1;
    std::array<int32_t, slot_count> read{-1, -1, -1, -1};
  };
  std::vector<History> histories(first_variable_location + kernel.variables.size());
  std::vector<Chance> chances;

  for (int32_t index = 0; index < std::ssize(plan); ++index) {
    const Instruction& instruction = kernel.instructions[index];
    for (BankSource& source : plan[index]) {
      source.flagged = false;
      if (source.slot < 0) continue;
      const int32_t keeper = std::exchange(histories[source.first].read[source.slot], index);
      if (keeper < std::max(starts[index], index - max_distance) || keeper == index) continue;
      const auto unchanged = [&](Location location) { return histories[location].written < keeper; };
      // Threads that a guard leaves out may have a write on its way, so only they must not rely on the copy.
      const Guard guard = kernel.instructions[keeper].guard;
      const bool same_threads = guard.always() || (guard == instruction.guard && !guard.never() &&
                                                   unchanged(location_of(guard.reg)));
      bool usable = same_threads && share_cache(kernel.arch, kernel.instructions[keeper], instruction) &&
                    in_slot(plan[keeper], source.slot)->count == source.count;
      for (Location offset = 0; offset < source.count; ++offset) usable &= unchanged(source.first + offset);
      if (usable)
        chances.push_back({keeper, index, source.slot, shares_bank(kernel.arch, plan[index], source)});
    }
    for (const Access& access : accesses[index]) {
      if (!access.write) continue;
      const Location first = location_of(kernel, access);
      for (Location offset = 0; offset < access.count; ++offset) histories[first + offset].written = index;
    }
  }
  return chances;
}

// Before sm_70 a slot holds any two registers, so there is a choice. Taking spans by their ends fits in the
// most.
void flag_best(Arch arch, const std::vector<Chance>& chances, std::vector<BankSources>& plan) {
  std::array<std::vector<uint8_t>, slot_count> held;
  for (std::vector<uint8_t>& counts : held) counts.resize(plan.size());
  for (const bool saves_cycle : {true, false}) {
    for (const Chance& chance : chances) {
      if (chance.saves_cycle != saves_cycle) continue;
      const auto span = std::span(held[chance.slot]).subspan(chance.keeper, chance.reader - chance.keeper);
      if (!chip(arch).reuse_by_bank && std::ranges::max(span) == 2) continue;
      for (uint8_t& count : span) ++count;
      in_slot(plan[chance.keeper], chance.slot)->flagged = true;
    }
  }
}

}  // namespace

std::vector<BankSources> plan_reuse(const Kernel& kernel, const AccessTable& accesses, bool automatic) {
  std::vector<BankSources> plan;
  plan.reserve(kernel.instructions.size());
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    plan.push_back(bank_sources(kernel, kernel.instructions[index], accesses[index]));
  }
  const std::vector<int32_t> starts = run_starts(kernel);
  if (automatic) flag_best(kernel.arch, find_chances(kernel, accesses, starts, plan), plan);

  ReuseCache cache(kernel.arch);
  for (uint32_t index = 0; index < plan.size(); ++index) {
    if (std::cmp_equal(starts[index], index)) cache.clear();
    cache.issue(kernel, index, accesses[index], plan[index]);
    if (!automatic) continue;
    for (BankSource& source : plan[index]) {
      source.flagged = false;
      if (source.cached()) in_slot(plan[source.cached_by], source.slot)->flagged = true;
    }
  }
  return plan;
}

void flag_reuse(Kernel& kernel, const AccessTable& accesses) {
  const std::vector<BankSources> plan = plan_reuse(kernel, accesses, true);
  for (size_t index = 0; index < plan.size(); ++index) {
    for (const BankSource& source : plan[index]) {
      if (source.slot >= 0) kernel.instructions[index].operands[source.operand].reuse = source.flagged;
    }
  }
}

}  // namespace warpsmith
