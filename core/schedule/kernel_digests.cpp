#include "core/schedule/kernel_digests.hpp"

#include "core/base/cancellation.hpp"
#include "core/codec/accesses.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

// They shape the flow, end the use of registers, limit their count, or may set up the stack.
bool values_count(Arch arch, const Instruction& instruction) {
  const Traits& kind = traits(arch, instruction);
  const auto is_constant = [](const Operand& operand) { return operand.space == "c"; };
  return kind.flow != FlowKind::next || kind.async != AsyncRole::none || instruction.mnemonic == "NOP" ||
         has_trait(arch, instruction, Trait::sets_register_limit) ||
         std::ranges::any_of(instruction.operands, is_constant);
}

// Without what the scheduler or the layout may change.
Digest line_digest(const Kernel& kernel, const Instruction& instruction, bool all_values) {
  Digest key = 0;
  const auto add = [&](auto... values) { ((key = digest(key, static_cast<uint64_t>(values))), ...); };
  const auto add_register = [&](Register reg, int32_t variable) {
    add(reg.file, variable, variable < 0 ? reg.number : 0);
  };
  add(reinterpret_cast<uintptr_t>(&traits(kernel.arch, instruction)),
      reinterpret_cast<uintptr_t>(instruction.form), instruction.guard.negated);
  add_register(instruction.guard.reg, instruction.guard_variable);
  for (const Access& access : accesses(instruction)) {
    add(access.count, access.write, access.operand, access.term, access.reuse_slot,
        kernel.reuse_written && access.operand >= 0 && instruction.operands[access.operand].reuse);
    add_register(access.first, access.variable);
  }
  const bool with_values = all_values || values_count(kernel.arch, instruction);
  if (instruction.form == nullptr && !with_values) return key;
  add(instruction.mnemonic.id());
  for (const Symbol modifier : instruction.modifiers) add(modifier.id());
  if (!with_values) return key;
  for (const Operand& operand : instruction.operands) {
    add(operand.space.id(), operand.suffix.id(), operand.negated, operand.absolute, operand.inverted,
        operand.logical_not, operand.terms.size());
    for (const Term& term : operand.terms) {
      add(term.kind, term.bracket, term.name.id(), term.suffix.id(),
          term.kind == TermKind::label ? 0 : term.value);
      add_register(term.reg, term.variable);
    }
  }
  for (const Directive& annotation : instruction.annotations) {
    add(annotation.name.id());
    for (const std::string& argument : annotation.arguments) add(std::hash<std::string>()(argument));
  }
  return key;
}

template <bool AllValues>
class LineDigests {
 public:
  LineDigests(const Kernel& kernel, KernelMemo& memo)
      : kernel_(kernel), memo_(memo), known_(values_by_id<Digest, LineDigests>(memo)) {}

  Digest operator[](uint32_t index) const {
    Digest& own = known_[memo_.line(index)];
    if (own != 0) return own;
    throw_if_cancelled();
    return own = line_digest(kernel_, kernel_.instructions[index], AllValues);
  }

 private:
  const Kernel& kernel_;
  const KernelMemo& memo_;
  std::vector<Digest>& known_;
};

template <bool AllValues>
Digest kernel_digest(const Kernel& kernel, KernelMemo& memo) {
  const LineDigests<AllValues> lines(kernel, memo);
  Digest key = places_digest(kernel, memo, {});
  for (uint32_t index = 0; const Instruction& own : kernel.instructions) {
    const Digest line = lines[index];
    const uint64_t control = own.control.bits() << 2 | static_cast<uint32_t>(own.control_origin);
    key += digest(line, control << 32 | index++);
  }
  for (uint64_t index = 0; const Variable& own : kernel.variables)
    key += digest(own.number ? *own.number + 1 : 0, index++);
  return key;
}

}  // namespace

Digest use_digest(const Kernel& kernel, KernelMemo& memo) { return kernel_digest<false>(kernel, memo); }

Digest schedule_digest(const Kernel& kernel, KernelMemo& memo) {
  Digest key = kernel_digest<true>(kernel, memo);
  const auto add = [&](InstructionSpan span) { key = digest(key, uint64_t{span.begin} << 32 | span.end); };
  for (const ScheduleBlock& block : kernel.blocks) {
    key = digest(key, block.ordered.size() << 32 | block.forced.size());
    add(block.span);
    std::ranges::for_each(block.ordered, add);
    for (const uint32_t index : block.forced) key = digest(key, index);
  }
  return key;
}

std::vector<Digest> instruction_digests(const Kernel& kernel, const AccessTable& accesses, KernelMemo& memo) {
  const LineDigests<true> lines(kernel, memo);
  const PerInstruction numbered(&memo, [&](uint32_t index) {
    Digest key = digest(lines[index], reinterpret_cast<uintptr_t>(kernel.instructions[index].form));
    for (const Access& access : accesses[index])
      key = digest(key, location_of(kernel, access) << 8 | access.count);
    return key;
  });
  std::vector<Digest> digests(kernel.instructions.size());
  for (uint32_t index = 0; index < digests.size(); ++index) digests[index] = numbered[index];
  return digests;
}

}  // namespace warpsmith
