#include "core/values/sync/unknowns.hpp"

#include <bitset>

#include "core/analysis/dataflow.hpp"
#include "core/machine/timing.hpp"
#include "core/values/operands.hpp"

namespace warpsmith::sync {
namespace {

// RZ is never written, so it is never unknown.
constexpr uint16_t no_source = 255;
using Registers = std::bitset<first_predicate_location>;

struct Transfer {
  std::array<uint16_t, 3> sources{no_source, no_source, no_source};
  uint16_t first = 0, end = 0;  // the registers that it writes
  bool blind = false;           // whatever its registers hold
  bool guarded = false;
};

bool reads_unknown_constant(const Instruction& instruction, const Environment& environment) {
  static const Symbol constant_space("c");
  return std::ranges::any_of(instruction.operands, [&](const Operand& operand) {
    if (operand.space != constant_space) return false;
    const std::optional<Input> source = source_of(operand);
    return source && !environment.constant(source->bank, source->value).known;
  });
}

Transfer transfer_of(const KernelAnalysis& analysis, uint32_t index, const Environment& environment) {
  const Arch arch = analysis.kernel().arch;
  const Instruction& instruction = analysis[index];
  const Op op = usual_op(arch, instruction.mnemonic);
  // A selection is known if the source that it picks is.
  const bool needs_all = op != Op::opaque && op != Op::select;
  Transfer transfer{.guarded = !instruction.guard.always()};
  size_t count = 0;
  for (const Access& access : analysis.accesses()[index]) {
    const Location first = location_of(access.first);
    if (first >= first_predicate_location) continue;
    if (access.write) {
      transfer.first = transfer.end == 0 ? first : std::min<Location>(transfer.first, first);
      transfer.end = std::clamp<Location>(first + access.count, transfer.end, first_predicate_location);
    } else if (needs_all && count < transfer.sources.size()) {
      transfer.sources[count++] = first;
    }
  }
  if (op == Op::opaque) {
    // A walk keeps track of some words in those.
    const MemorySpace space = traits(arch, instruction).space;
    transfer.blind = space != MemorySpace::shared && space != MemorySpace::local;
  } else {
    transfer.blind = needs_all && reads_unknown_constant(instruction, environment);
  }
  return transfer;
}

}  // namespace

std::vector<bool> find_blind_instructions(const KernelAnalysis& analysis, const Environment& environment) {
  const FlowGraph& flow = analysis.flow();
  std::vector<Transfer> transfers;
  transfers.reserve(flow.block_of.size());
  for (uint32_t index = 0; index < flow.block_of.size(); ++index)
    transfers.push_back(transfer_of(analysis, index, environment));
  std::vector<bool> blind(transfers.size());
  std::vector<Registers> on_entry(flow.blocks.size(), Registers().set().reset(no_source));
  on_entry[0].reset();
  sweep_until_settled(flow, [&](uint32_t number, auto again) {
    const Block& block = flow.blocks[number];
    Registers unknown = on_entry[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Transfer& own = transfers[index];
      const bool is_blind =
          own.blind || unknown[own.sources[0]] || unknown[own.sources[1]] || unknown[own.sources[2]];
      blind[index] = is_blind;
      if (is_blind && own.guarded) continue;
      for (Location location = own.first; location < own.end; ++location) unknown[location] = is_blind;
    }
    unknown.reset(no_source);
    for (const Edge edge : block.successors) {
      const Registers before = on_entry[edge.block];
      if ((on_entry[edge.block] &= unknown) != before) again(edge.block);
    }
  });
  return blind;
}

}  // namespace warpsmith::sync
