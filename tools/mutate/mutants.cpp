#include "tools/mutate/mutants.hpp"

#include <fmt/format.h>

#include <set>

#include "core/analysis/locations.hpp"
#include "core/codec/codec.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

bool feeds(std::span<const Access> first, std::span<const Access> second, bool second_writes = false) {
  return std::ranges::any_of(first, [&](const Access& a) {
    return a.write && std::ranges::any_of(second, [&](const Access& b) {
             return b.write == second_writes && a.first.file == b.first.file &&
                    a.first.number < b.first.number + b.count && b.first.number < a.first.number + a.count;
           });
  });
}

bool can_both_run(const Instruction& first, const Instruction& second) {
  return !first.guard.never() && !second.guard.never() &&
         (first.guard.reg != second.guard.reg || first.guard.negated == second.guard.negated);
}

Mutant with_stall(const Kernel& kernel, uint32_t index, int stall) {
  Mutant mutant{fmt::format("stall {}->{}", kernel.instructions[index].control.stall, stall), index,
                kernel.instructions[index]};
  mutant.instruction.control.stall = stall;
  return mutant;
}

Mutant without_wait(const Kernel& kernel, uint32_t index, int scoreboard) {
  Mutant mutant{fmt::format("no wait for {}", scoreboard + 1), index, kernel.instructions[index]};
  mutant.instruction.control.wait_mask &= ~(1U << scoreboard);
  return mutant;
}

}  // namespace

std::vector<Mutant> drop_first_waits(const Kernel& kernel) {
  const AccessTable accesses(kernel);
  const std::vector<Instruction>& code = kernel.instructions;
  std::set<std::pair<uint32_t, int>> waits;
  for (uint32_t load = 0; load < code.size(); ++load) {
    const int scoreboard = code[load].control.write_scoreboard;
    if (scoreboard == Control::no_scoreboard || !code[load].mnemonic.view().starts_with("LD")) continue;
    for (uint32_t next = load + 1;
         next < code.size() && traits(kernel.arch, code[next - 1]).flow == FlowKind::next; ++next) {
      const bool used = feeds(accesses[load], accesses[next]) && can_both_run(code[load], code[next]);
      if (used && code[next].control.waits_for(scoreboard)) waits.emplace(next, scoreboard);
      if (used || code[next].control.waits_for(scoreboard) || feeds(accesses[load], accesses[next], true))
        break;
    }
  }
  std::vector<Mutant> mutants;
  mutants.reserve(waits.size());
  for (const auto& [index, scoreboard] : waits) mutants.push_back(without_wait(kernel, index, scoreboard));
  return mutants;
}

bool follows_awaited_load(const Kernel& kernel, const Mutant& mutant) {
  const std::vector<Instruction>& code = kernel.instructions;
  const int dropped = code[mutant.index].control.wait_mask & ~mutant.instruction.control.wait_mask;
  int awaited = mutant.instruction.control.wait_mask;
  std::set<Queue> finished;
  for (uint32_t index = mutant.index; index-- > 0;) {
    const Control control = code[index].control;
    const Traits& kind = traits(kernel.arch, code[index]);
    if ((dropped >> control.write_scoreboard & 1) != 0)
      return kind.writes_in_order && finished.contains(kind.queue);
    if ((awaited >> control.write_scoreboard & 1) != 0) finished.insert(kind.queue);
    awaited |= control.wait_mask;
  }
  return false;
}

std::vector<Mutant> shorten_dependent_stalls(const Kernel& kernel, bool by_one) {
  const AccessTable accesses(kernel);
  const std::vector<Instruction>& code = kernel.instructions;
  std::vector<Mutant> mutants;
  for (uint32_t index = 0; index + 1 < code.size(); ++index) {
    const int stall = code[index].control.stall;
    if (stall > 1 && feeds(accesses[index], accesses[index + 1]) &&
        can_both_run(code[index], code[index + 1])) {
      mutants.push_back(with_stall(kernel, index, by_one ? stall - 1 : 1));
    }
  }
  return mutants;
}

std::vector<Mutant> weaken_everything(const Kernel& kernel) {
  const std::vector<Instruction>& code = kernel.instructions;
  std::vector<Mutant> mutants;
  for (uint32_t index = 0; index + 1 < code.size(); ++index) {
    const Instruction& instruction = code[index];
    const Traits& own = traits(kernel.arch, instruction);
    const int stall = instruction.control.stall;
    if (own.effect < Effect::fence || own.async != AsyncRole::none) {
      for (const int shorter : std::set{1, stall / 2, stall - 1}) {
        if (shorter >= 1 && shorter < stall && own.effect != Effect::pinned)
          mutants.push_back(with_stall(kernel, index, shorter));
      }
      for (const auto& [field, name] :
           {std::pair(&Control::write_scoreboard, "write"), std::pair(&Control::read_scoreboard, "read")}) {
        if (instruction.control.*field == Control::no_scoreboard) continue;
        mutants.push_back({fmt::format("no {} barrier", name), index, instruction});
        mutants.back().instruction.control.*field = Control::no_scoreboard;
      }
    }
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      if (instruction.control.waits_for(scoreboard))
        mutants.push_back(without_wait(kernel, index, scoreboard));
    }
    if (own.async != AsyncRole::count_wait && own.async != AsyncRole::warpgroup_wait) continue;
    // The last such wait stays, so that nothing is still running at the exit.
    const auto is_alike = [&](const Instruction& later) { return later.mnemonic == instruction.mnemonic; };
    if (instruction.operands.size() < 2 || std::none_of(code.begin() + index + 1, code.end(), is_alike))
      continue;
    Mutant raised{"count raised", index, instruction};
    ++raised.instruction.operands[1].terms[0].value;
    if (!encode(kernel.arch, raised.instruction)) mutants.push_back(raised);
  }
  return mutants;
}

}  // namespace warpsmith
