#include "core/machine/timing.hpp"

#include <utility>

#include "core/machine/chip.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {

bool needs_scoreboard(Arch arch, const Instruction& instruction, const Access& access) {
  return is_late(traits(arch, instruction), access);
}

Latency latency(Arch arch, const Instruction& first, const Access& first_access, const Instruction& second,
                const Access& second_access) {
  const Traits& first_traits = traits(arch, first);
  const Traits& second_traits = traits(arch, second);
  if (!is_timed(first_traits, first_access)) return {1, 1, 1, Origin::published};
  const LatencyTable& table = LatencyTable::of(arch);
  const Dependence dependence = dependence_of(first_access.write, second_access.write);
  const int shift = first_access.first.number - second_access.first.number;
  const bool overlap = shift < second_access.count && -shift < first_access.count;
  Latency worst;
  // Only the first two registers of an access can differ in their ports.
  for (int a = 0; a < std::min<int>(first_access.count, 2); ++a) {
    for (int b = 0; b < std::min<int>(second_access.count, 2); ++b) {
      if (overlap && first_access.count <= 2 && second_access.count <= 2 && a + shift != b) continue;
      const Latency one =
          table.find(first_access.first.file, dependence, port_of(first_traits, first_access, a),
                     port_of(second_traits, second_access, b));
      if (one.required >= worst.required) worst.origin = one.origin;
      worst.required = std::max(worst.required, one.required);
      worst.likely = std::max(worst.likely, one.likely);
      worst.safe = std::max(worst.safe, one.safe);
    }
  }
  return worst;
}

bool ordered_by_queue(Arch arch, const Instruction& first, const Access& first_access,
                      const Instruction& second, const Access& second_access) {
  return is_ordered(traits(arch, first), first_access.write, traits(arch, second), second_access.write);
}

ScoreboardWaits depbar_operands(const Instruction& instruction) {
  ScoreboardWaits waits;
  for (const Operand& operand : instruction.operands) {
    if (operand.terms.empty()) continue;
    const Term& term = operand.terms[0];
    if (term.is_number()) waits.remaining = static_cast<uint8_t>(std::clamp<int64_t>(term.value, 0, 63));
    // A count in a register may be any.
    if (term.kind == TermKind::reg && !term.reg.is_constant()) waits.remaining = 63;
    if (term.kind != TermKind::name) continue;
    // "gsb0", "SB5", or a list such as "{3,1}".
    const std::string_view name = term.name.view();
    for (const char digit : name) {
      if (digit < '0' || digit >= '0' + Control::scoreboard_count) continue;
      if (name[0] == '{')
        waits.mask |= 1U << (digit - '0');
      else
        waits.counted = name[0] == 'g' ? mma_counter : digit - '0';
    }
  }
  return waits;
}

ScoreboardWaits scoreboard_waits(Arch arch, const Instruction& instruction) {
  const AsyncRole role = traits(arch, instruction).async;
  const bool counts = role == AsyncRole::count_wait || role == AsyncRole::warpgroup_wait;
  ScoreboardWaits waits =
      counts && !instruction.guard.never() ? depbar_operands(instruction) : ScoreboardWaits{};
  waits.mask |= instruction.control.wait_mask;
  if (waits.counted < Control::scoreboard_count && waits.remaining == 0) {
    waits.mask |= 1U << std::exchange(waits.counted, Control::no_scoreboard);
  }
  return waits;
}

bool ends_mma_group(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    return !operand.terms.empty() && operand.is(TermKind::name) && operand.terms[0].name == "gsb0";
  });
}

int typical_latency(Arch arch, const Instruction& instruction) {
  return traits(arch, instruction).typical_latency;
}

int effective_stall(Arch arch, Control control) {
  if (control.stall == 0) return chip(arch).zero_stall_cycles;
  // About 6 is published, and ptxas counts 14 as 8. From sm_70 such a code is illegal, and reported as that.
  if (!chip(arch).faults_on_bad_control && !control.yield && stall_needs_yield(arch, control.stall))
    return control.stall == 14 ? 8 : 6;
  return control.stall;
}

bool stall_needs_yield(Arch arch, int stall) { return stall >= 12 || (stall == 0 && !chip(arch).dual_issue); }

bool can_dual_issue(Arch arch, const Instruction& first, const Instruction& second) {
  if (!chip(arch).dual_issue) return false;
  const Traits& a = traits(arch, first);
  const Traits& b = traits(arch, second);
  const bool arithmetic = b.pipe == Pipe::alu || b.pipe == Pipe::fp16 || b.pipe == Pipe::none;
  return a.pipe == Pipe::alu && b.known && !arithmetic;
}

}  // namespace warpsmith
