#include "core/analysis/timing.hpp"

#include "core/analysis/ports.hpp"

namespace warpsmith {

const Traits& traits(Arch arch, const Instruction& instruction) {
  return opcode_traits(arch, instruction.mnemonic,
                       {instruction.modifiers.begin(), instruction.modifiers.size()});
}

bool needs_barrier(Arch arch, const Instruction& instruction, const Access& access) {
  return is_late(traits(arch, instruction), access);
}

Latency latency(Arch arch, const Instruction& first, const Access& first_access, const Instruction& second,
                const Access& second_access) {
  const Traits& first_traits = traits(arch, first);
  const Traits& second_traits = traits(arch, second);
  if (is_late(first_traits, first_access)) return {1, 1, 1, Origin::published};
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
          table.find(first_access.first.file, dependence, port_of(first_traits, first, first_access, a),
                     port_of(second_traits, second, second_access, b));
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

int typical_latency(Arch arch, const Instruction& instruction) {
  return traits(arch, instruction).typical_latency;
}

int minimum_stall(Arch arch, const Instruction& instruction) {
  return std::max<int>(1, traits(arch, instruction).minimum_stall);
}

int effective_stall(Arch arch, Control control) {
  constexpr int zero_stall_from_volta = 30;
  constexpr int long_stall_without_yield = 6;
  if (control.stall == 0) return arch.wide() ? zero_stall_from_volta : 0;
  // From sm_70 the same code is illegal, which is reported by itself.
  if (!arch.wide() && !control.yield && stall_needs_yield(arch, control.stall))
    return long_stall_without_yield;
  return control.stall;
}

bool stall_needs_yield(Arch arch, int stall) { return stall >= 12 || (stall == 0 && arch.wide()); }

bool can_dual_issue(Arch arch, const Instruction& first, const Instruction& second) {
  if (arch.wide()) return false;
  const Traits& a = traits(arch, first);
  const Traits& b = traits(arch, second);
  return a.pipe == Pipe::alu && b.known && b.pipe != Pipe::alu && b.pipe != Pipe::fp16 &&
         b.pipe != Pipe::none;
}

}  // namespace warpsmith
