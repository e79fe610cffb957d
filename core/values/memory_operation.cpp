#include "core/values/memory_operation.hpp"

#include "core/isa/chip_range.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/values/operands.hpp"

namespace warpsmith {
namespace {

// "U8", "64", "F64", "F16x2", "F32x4". 0 for any other modifier.
int bits_named(std::string_view modifier) {
  if (modifier.empty() || modifier.back() > '9') return 0;
  if (modifier.starts_with("BF")) modifier.remove_prefix(1);
  if (modifier.starts_with('U') || modifier.starts_with('S') || modifier.starts_with('F'))
    modifier.remove_prefix(1);
  const int bits = leading_number(take_until(modifier, 'x'));
  return bits >= 8 && std::has_single_bit(static_cast<unsigned>(bits))
             ? bits * std::max(leading_number(modifier), 1)
             : 0;
}

void read_size(const Instruction& instruction, MemoryOperation& memory) {
  static const Symbol matrix_load("LDSM"), matrix_store("STSM");
  if (instruction.mnemonic == matrix_load || instruction.mnemonic == matrix_store) {
    memory.bytes = 16;
    memory.matrices = instruction.has_modifier("4") ? 4 : instruction.has_modifier("2") ? 2 : 1;
    return;
  }
  for (const Symbol modifier : instruction.modifiers) {
    const int bits = bits_named(modifier.view());
    // The 32 of `ATOMS.POPC.INC.32` is a size too.
    if (bits != 0 && bits <= 256) memory.bytes = static_cast<uint8_t>(bits / 8);
  }
}

}  // namespace

Address read_address(const Instruction& instruction, size_t at, std::span<const Access> accesses) {
  const Operand& operand = instruction.operands[at];
  Address address{.operand = static_cast<int8_t>(at)};
  for (size_t number = 0; number < operand.terms.size(); ++number) {
    const Term& term = operand.terms[number];
    if (term.bracket != operand.terms.back().bracket) continue;  // the descriptor
    if (term.is_number()) address.offset += term.value;
    if (term.kind != TermKind::reg || term.reg.is_constant()) continue;
    const bool pair = std::ranges::any_of(accesses, [&](const Access& access) {
      return access.operand == address.operand && access.term == number && access.count == 2;
    });
    (term.reg.file == RegisterFile::general ? address.base : address.uniform) = Input{
        .kind = Input::Kind::reg, .pair = pair, .variable = term.variable, .value = location_of(term.reg)};
    if (term.suffix.view().starts_with('X')) address.scale = leading_number(term.suffix.view().substr(1));
  }
  return address;
}

std::optional<MemoryOperation> memory_operation(Arch arch, const Instruction& instruction,
                                                std::span<const Access> accesses) {
  std::optional<MemoryOperation> found;
  if (!has_trait(arch, instruction, Trait::lane_addresses)) return found;
  const Traits& kind = traits(arch, instruction);
  const bool copies = kind.async == AsyncRole::copy;
  MemoryOperation& memory = found.emplace();
  memory.effect = copies ? Effect::load : kind.effect;
  memory.bypasses_l1 = has_trait(arch, instruction, Trait::bypasses_l1);
  read_size(instruction, memory);
  for (size_t at = 0; at < instruction.operands.size() && !memory.addresses.full(); ++at) {
    const Operand& operand = instruction.operands[at];
    if (operand.terms.empty() || !operand.is_address()) continue;
    Address& address = memory.addresses.push_back(read_address(instruction, at, accesses));
    address.space = !copies                        ? kind.space
                    : memory.addresses.size() == 1 ? MemorySpace::shared
                                                   : MemorySpace::global;
  }
  if (memory.addresses.empty()) found.reset();
  return found;
}

void decode_memory_operation(Arch arch, const Instruction& instruction, std::span<const Access> accesses,
                             Operation& out) {
  const std::optional<MemoryOperation> memory = memory_operation(arch, instruction, accesses);
  if (!memory) return;
  out.memory = std::make_shared<MemoryOperation>(*memory);
  const bool copies = traits(arch, instruction).async == AsyncRole::copy;
  for (int at = 0; at < std::ssize(instruction.operands); ++at) {
    const Operand& operand = instruction.operands[at];
    if (operand.terms.empty()) continue;
    if (copies && is_predicate(operand) && out.conditions.empty()) {
      out.conditions.push_back(condition_of(operand));  // where it is false, zeros are copied
    } else if (at > memory->addresses[0].operand && out.sources.empty() &&
               operand.is(RegisterFile::general)) {
      out.sources.push_back(source_of(operand).value_or(Input{}));
    }
  }
}

}  // namespace warpsmith
