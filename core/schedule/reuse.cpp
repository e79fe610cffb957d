#include "core/schedule/reuse.hpp"

#include <utility>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr int slot_count = 4;
// In instructions. Another warp will have had the cache before a later read.
constexpr int max_distance = 32;

// The cache is trusted only within a straight run.
bool ends_run(Arch arch, const Instruction& instruction) {
  const Traits& kind = traits(arch, instruction);
  return kind.flow != FlowKind::next || kind.effect == Effect::pinned || !instruction.form;
}

// Values for a span of the instructions, by their indexes in the kernel.
template <class T>
struct SpanValues {
  int32_t begin = 0;
  std::vector<T> values;

  int32_t end() const { return begin + std::ssize(values); }
  T& operator[](int32_t index) { return values[index - begin]; }
};
using Plan = SpanValues<BankSources>;

// The first instruction of the run that each instruction lies in.
SpanValues<int32_t> run_starts(const Kernel& kernel, InstructionSpan span) {
  const auto begin = static_cast<int32_t>(span.begin);
  SpanValues<int32_t> starts{begin, std::vector(span.end - span.begin, begin)};
  for (auto label = std::ranges::lower_bound(kernel.labels, span.begin, {}, &Label::index);
       label != kernel.labels.end() && label->index < span.end; ++label)
    starts[label->index] = static_cast<int32_t>(label->index);
  for (int32_t index = begin + 1; index < starts.end(); ++index) {
    starts[index] = ends_run(kernel.arch, kernel.instructions[index - 1])
                        ? index
                        : std::max(starts[index], starts[index - 1]);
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
                                 SpanValues<int32_t>& starts, Plan& plan) {
  struct History {
    int32_t written = -1;
    std::array<int32_t, slot_count> read{-1, -1, -1, -1};
  };
  std::vector<History> histories(first_variable_location + kernel.variables.size());
  std::vector<Chance> chances;

  for (int32_t index = plan.begin; index < plan.end(); ++index) {
    throw_if_cancelled();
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
void flag_best(Arch arch, const std::vector<Chance>& chances, Plan& plan) {
  std::array<std::vector<uint8_t>, slot_count> held;
  for (std::vector<uint8_t>& counts : held) counts.resize(plan.values.size());
  for (const bool saves_cycle : {true, false}) {
    for (const Chance& chance : chances) {
      if (chance.saves_cycle != saves_cycle) continue;
      const auto span =
          std::span(held[chance.slot]).subspan(chance.keeper - plan.begin, chance.reader - chance.keeper);
      if (!chip(arch).reuse_by_bank && std::ranges::max(span) == 2) continue;
      for (uint8_t& count : span) ++count;
      in_slot(plan[chance.keeper], chance.slot)->flagged = true;
    }
  }
}

Plan plan_span(const Kernel& kernel, const AccessTable& accesses, bool automatic, InstructionSpan span) {
  Plan plan{static_cast<int32_t>(span.begin)};
  plan.values.reserve(span.end - span.begin);
  for (uint32_t index = span.begin; index < span.end; ++index) {
    throw_if_cancelled();
    plan.values.push_back(bank_sources(kernel, kernel.instructions[index], accesses[index]));
  }
  SpanValues<int32_t> starts = run_starts(kernel, span);
  if (automatic) flag_best(kernel.arch, find_chances(kernel, accesses, starts, plan), plan);

  ReuseCache cache(kernel.arch);
  for (uint32_t index = span.begin; index < span.end; ++index) {
    throw_if_cancelled();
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

}  // namespace

std::vector<BankSources> plan_reuse(const Kernel& kernel, const AccessTable& accesses, bool automatic) {
  return plan_span(kernel, accesses, automatic, {0, static_cast<uint32_t>(kernel.instructions.size())})
      .values;
}

std::vector<ReuseFlags> choose_reuse(const Kernel& kernel, const AccessTable& accesses,
                                     std::span<const Control> controls, KernelMemo* memo) {
  const std::vector<Instruction>& code = kernel.instructions;
  std::vector<ReuseFlags> flags(code.size());
  std::vector<bool> labelled(code.size() + 1);
  for (const Label& label : kernel.labels) labelled[label.index] = true;
  const PerInstruction ends(memo, [&](uint32_t index) { return ends_run(kernel.arch, code[index]); });
  // Where a slot holds any two registers, a choice on one side of a yield bears on the other.
  const bool yield_parts = chip(kernel.arch).yield_voids_reuse && chip(kernel.arch).reuse_by_bank;
  const auto describe = [&](uint32_t index) {
    const bool yields = controls[index].yield;
    return StretchDetail{(yields ? 2U : 0U) | (labelled[index] ? 1U : 0U),
                         (yields && yield_parts) || labelled[index + 1] || ends[index]};
  };
  fill_by_stretches(memo, flags, describe, [&](InstructionSpan span) {
    Plan plan = plan_span(kernel, accesses, true, span);
    for (uint32_t index = span.begin; index < span.end; ++index) {
      for (const BankSource& source : plan[index]) {
        if (source.slot < 0) continue;
        const unsigned bit = 1U << source.operand;
        flags[index].chosen_for |= bit;
        flags[index].set = (flags[index].set & ~bit) | (source.flagged ? bit : 0);
      }
    }
  });
  return flags;
}

void set_reuse_flags(Kernel& kernel, std::span<const ReuseFlags> flags, KernelMemo* memo) {
  ReuseFlags* present = memo == nullptr ? nullptr : values_by_id<ReuseFlags, ReuseFlags>(*memo).data();
  for (size_t index = 0; index < flags.size(); ++index) {
    const ReuseFlags own = flags[index];
    if (memo != nullptr && std::exchange(present[memo->line(index)], own) == own) continue;
    for (unsigned rest = own.chosen_for; rest != 0; rest &= rest - 1) {
      const bool wanted = (own.set & rest & -rest) != 0;
      bool& flag = kernel.instructions[index].operands[std::countr_zero(rest)].reuse;
      if (std::exchange(flag, wanted) != wanted && memo != nullptr) memo->mark_unencoded(index);
    }
  }
}

void flag_reuse(Kernel& kernel, const AccessTable& accesses) {
  set_reuse_flags(kernel, choose_reuse(kernel, accesses, {}, nullptr), nullptr);
}

}  // namespace warpsmith
