#include "core/schedule/pins.hpp"

#include <utility>

#include "core/analysis/flow.hpp"
#include "core/isa/form.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"
#include "core/schedule/divergence.hpp"
#include "core/schedule/register_budget.hpp"

namespace warpsmith {
namespace {

struct KeptOperands {
  explicit KeptOperands(Arch arch) { set.add(arch, "$keeps-registers"); }
  OpcodeSet set;
};

void raise(Pin& pin, Pin other) { pin = std::max(pin, other); }

const Field* register_field(const Instruction& instruction, const Access& access) {
  if (access.operand < 0) return nullptr;
  const std::optional<Field>& field = instruction.form->operands[access.operand].terms[access.term].field;
  return field ? &*field : nullptr;
}

bool is_tracked(const Instruction& instruction, const Access& access) {
  return std::ranges::any_of(instruction.annotations, [&](const Directive& own) {
    if (own.name == "mbarrier" || own.name == "register_map" || own.name == "atom_16") return true;
    if (own.name != "tracks") return false;
    const size_t at = !own.arguments.empty() && own.arguments[0] == "uniform" ? 2 : 1;
    return at < own.arguments.size() && own.arguments[at] == std::to_string(access.operand);
  });
}

}  // namespace

bool is_spelt_out(const Instruction& instruction, const Access& access) {
  const Operand& operand = instruction.operands[access.operand];
  const bool hidden = (operand.style & hidden_descriptor) != 0 && access.term == 0;
  return !hidden && operand.terms[access.term].reg == access.first;
}

int spellings(const Instruction& instruction, const Access& access) {
  const Field* own = register_field(instruction, access);
  int count = 0;
  for (const auto& operand : instruction.form->operands) {
    for (const auto& term : operand.terms)
      count += own != nullptr && term.field && term.field->mask() == own->mask() ? 1 : 0;
  }
  return count;
}

bool share_field(const Instruction& instruction, const Access& one, const Access& other) {
  if (one.operand == other.operand && one.term == other.term) return false;
  const Field* first = register_field(instruction, one);
  const Field* second = register_field(instruction, other);
  return first != nullptr && second != nullptr && (first->mask() & second->mask()) != 0;
}

Pins::Pins(const KernelAnalysis& analysis, Subroutines subroutines)
    : analysis_(analysis),
      by_instruction_(analysis.kernel().instructions.size()),
      by_register_(first_variable_location),
      after_split_(blocks_after_split(analysis.accesses(), analysis.flow())),
      budgets_(resized_budgets(analysis.kernel(), analysis.flow())) {
  const Kernel& kernel = analysis.kernel();
  find_subroutines(subroutines);
  if (has_stack_pointer(kernel, analysis.flow())) by_register_[chip(kernel.arch).stack_register] = Pin::stack;
  // The lanes that are elsewhere offer whatever that register holds for them.
  for (const ShuffleRegion& region : shuffle_regions(kernel, analysis.accesses(), analysis.flow())) {
    for (const ShuffleRegion::Read& read : region.reads) raise(by_register_[read.location], Pin::other_lanes);
  }
  bool collective = false;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    collective |= has_trait(kernel.arch, analysis[index], Trait::starts_collective);
    if (collective) by_instruction_[index] = Pin::other_lanes;
    collective = collective && !has_trait(kernel.arch, analysis[index], Trait::ends_collective);
    add_instruction(index);
  }
}

// The kernel's own blocks are those that its start reaches when each call is stepped over.
void Pins::find_subroutines(Subroutines subroutines) {
  const FlowGraph& flow = analysis_.flow();
  for (const Block& block : flow.blocks)
    by_block_.push_back(block.reachable ? Pin::function : Pin::unreachable);
  // A linked caller may count on a function to leave alone all that it does not touch now.
  if (flow.blocks.empty() || is_function(analysis_.kernel()) ||
      std::ranges::any_of(flow.blocks,
                          [](const Block& block) { return block.reachable && block.returns_outside; }))
    return;
  const bool follows_calls = subroutines == Subroutines::free && flow.exact &&
                             std::ranges::none_of(flow.blocks, &Block::calls_outside);
  const std::vector<bool> own = blocks_from(flow, {0}, follows_calls);
  for (size_t block = 0; block < own.size(); ++block) {
    if (own[block]) by_block_[block] = Pin::none;
  }
}

void Pins::add_instruction(uint32_t index) {
  const Arch arch = analysis_.kernel().arch;
  const Instruction& instruction = analysis_[index];
  const Traits& kind = traits(arch, instruction);
  const auto pin_file = [&](RegisterFile file, int count) {
    for (int number = 0; number < count; ++number)
      raise(by_register_[location_of({file, static_cast<uint8_t>(number)})], Pin::instruction);
  };
  if (per_chip<KeptOperands>(arch).set.contains(instruction)) raise(by_instruction_[index], Pin::instruction);
  if (kind.async == AsyncRole::warpgroup_mma) raise(by_instruction_[index], Pin::warpgroup);
  // These take blocks of uniform registers that their operands only start, or have some in hidden bits.
  if (kind.late_uniforms || kind.async == AsyncRole::warpgroup_mma || kind.pipe == Pipe::texture ||
      (instruction.hidden_bits && kind.space != MemorySpace::none))
    pin_file(RegisterFile::uniform, Register::constant);
  for (const Access& access : analysis_.accesses()[index]) {
    // With its mask in a register, R2P may leave any predicate as it was.
    if (access.operand == Access::implicit && access.write && access.first.file != RegisterFile::carry &&
        (instruction.operands.back().is_address() || !instruction.operands.back().terms[0].is_number()))
      pin_file(access.first.file, 7);
  }
}

Pin Pins::of_operand(const Instruction& instruction, const Access& access) const {
  if (access.operand == Access::guard) return Pin::none;
  if (access.operand == Access::implicit) return Pin::implicit;
  if (!is_spelt_out(instruction, access)) return Pin::implicit;
  if (is_tracked(instruction, access)) return Pin::record;
  return register_field(instruction, access) == nullptr ? Pin::instruction : Pin::none;
}

Pin Pins::of(uint32_t index, const Access& access) const {
  const Instruction& instruction = analysis_[index];
  const uint32_t block = analysis_.flow().block_of[index];
  const RegisterFile file = access.first.file;
  Pin pin = std::max(by_block_[block], of_operand(instruction, access));
  if (access.operand != Access::guard || by_instruction_[index] == Pin::other_lanes)
    raise(pin, by_instruction_[index]);
  for (Location location = location_of(access.first), end = location + access.count; location < end;
       ++location)
    raise(pin, by_register_[location]);
  if (is_shared_by_warp(file) && after_split_[block]) raise(pin, Pin::shared_by_warp);
  int accesses_of_field = 1;
  for (const Access& other : analysis_.accesses()[index]) {
    if (!share_field(instruction, access, other)) continue;
    ++accesses_of_field;
    if (other.first != access.first) raise(pin, Pin::instruction);
  }
  if (spellings(instruction, access) > accesses_of_field) raise(pin, Pin::implicit);
  // The compiler knows that the path with the lower budget does not lead here.
  if (!budgets_.empty() && file == RegisterFile::general &&
      access.first.number + access.count + chip(analysis_.kernel().arch).reserved_registers > budgets_[index])
    raise(pin, Pin::instruction);
  return pin;
}

}  // namespace warpsmith
