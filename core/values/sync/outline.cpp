#include "core/values/sync/outline.hpp"

#include <bitset>

#include "core/analysis/dataflow.hpp"
#include "core/isa/form.hpp"
#include "core/values/operands.hpp"
#include "core/values/sync/operation.hpp"

namespace warpsmith::sync {
namespace {

bool reads_unknown_constant(const Instruction& instruction, const Environment& environment) {
  return instruction.form != nullptr && instruction.form->has_constant &&
         std::ranges::any_of(instruction.operands, [&](const Operand& operand) {
           const std::optional<Input> source = operand.space.empty() ? std::nullopt : source_of(operand);
           return source && !environment.constant(source->bank, source->value).known;
         });
}

void add_accesses(std::span<const Access> accesses, bool needs_all_sources, Outline& outline) {
  size_t count = needs_all_sources ? 0 : outline.sources.size();
  for (const Access& access : accesses) {
    const Location first = location_of(access.first);
    if (!access.write) {
      if (first < first_predicate_location && count < outline.sources.size())
        outline.sources[count++] = first;
    } else if (first >= first_predicate_location) {
      outline.flags |= first < first_predicate_location + carry_flag
                           ? 1U << (first - first_predicate_location)
                           : 1U << carry_flag | 1U << zero_flag;
    } else {
      outline.first = outline.end == 0 ? first : std::min<Location>(outline.first, first);
      outline.end = std::clamp<Location>(first + access.count, outline.end, first_predicate_location);
    }
  }
}

// So far, `blind` says only that the instruction is so whatever its registers hold.
void spread_blindness(const FlowGraph& flow, std::vector<Outline>& outlines) {
  using Registers = std::bitset<first_predicate_location>;
  std::vector<uint8_t> blind(outlines.size());
  std::vector<Registers> on_entry(flow.blocks.size(), Registers().set().reset(Outline::no_source));
  on_entry[0].reset();
  sweep_until_settled(flow, [&](uint32_t number, auto again) {
    const Block& block = flow.blocks[number];
    Registers unknown = on_entry[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Outline& own = outlines[index];
      bool is_blind = own.blind;
      for (const uint16_t source : own.sources) is_blind |= unknown[source];
      blind[index] = is_blind ? 1 : 0;
      for (Location location = own.first; location < own.end; ++location)
        unknown[location] = is_blind && (!own.guarded || unknown[location]);
    }
    unknown.reset(Outline::no_source);
    for (const Edge edge : block.successors) {
      if ((on_entry[edge.block] & ~unknown).none()) continue;
      on_entry[edge.block] &= unknown;
      again(edge.block);
    }
  });
  for (size_t index = 0; index < outlines.size(); ++index) outlines[index].blind = blind[index] != 0;
}

}  // namespace

std::vector<Outline> find_outlines(const KernelAnalysis& analysis, const Environment& environment) {
  const Kernel& kernel = analysis.kernel();
  const AccessTable& accesses = analysis.accesses();
  std::vector<Outline> outlines(kernel.instructions.size());
  for (size_t index = 0; index < outlines.size(); ++index) {
    const Instruction& instruction = kernel.instructions[index];
    const Op op = usual_op(kernel.arch, instruction.mnemonic);
    // A selection is known if the source that it picks is.
    const bool needs_all_sources = op != Op::opaque && op != Op::select;
    Outline& outline = outlines[index];
    add_accesses(accesses[index], needs_all_sources, outline);
    outline.guarded = !instruction.guard.always();
    outline.waits.mask = instruction.control.wait_mask;
    if (op != Op::opaque) {
      outline.blind = needs_all_sources && reads_unknown_constant(instruction, environment);
      continue;
    }
    const Traits& kind = traits(kernel.arch, instruction);
    outline.waits = scoreboard_waits(kernel.arch, instruction);
    outline.space = kind.space;
    outline.may_have_role = may_have_role(kernel.arch, instruction);
    // A walk keeps track of some words in those.
    outline.blind = kind.space != MemorySpace::shared && kind.space != MemorySpace::local;
  }
  spread_blindness(analysis.flow(), outlines);
  return outlines;
}

}  // namespace warpsmith::sync
