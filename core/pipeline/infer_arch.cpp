#include "core/pipeline/infer_arch.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/codec/codec.hpp"
#include "core/expand/respell.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

constexpr size_t sample_size = 64;

// One chip of each kind of instruction set. Of two that fit equally, the earlier is taken.
constexpr auto candidates = std::to_array<Arch>(
    {{90, 'a'}, {80}, {86}, {89}, {75}, {70}, {100, 'a'}, {120, 'a'}, {50}, {52}, {60}, {61}});

// An instruction of each opcode and shape.
Kernel sample_of(const Kernel& kernel) {
  Kernel sample;
  sample.variables = kernel.variables;
  std::set<uint64_t> seen;
  for (const Instruction& instruction : kernel.instructions) {
    uint64_t shape = instruction.mnemonic.id();
    for (const Symbol modifier : instruction.modifiers) shape = shape * 8191 + modifier.id();
    for (const Operand& operand : instruction.operands) {
      shape = shape * 8191 + operand.space.id() * 8 + static_cast<uint64_t>(operand.terms.back().reg.file);
    }
    if (!is_unreadable(instruction) && seen.insert(shape).second) sample.instructions.push_back(instruction);
    if (sample.instructions.size() == sample_size) break;
  }
  return sample;
}

size_t count_misfits(Kernel sample, Arch arch) {
  sample.arch = arch;
  Diagnostics misspelt;
  respell(sample, misspelt);
  return misspelt.items.size() + std::ranges::count_if(sample.instructions, [&](Instruction& instruction) {
           const std::optional<EncodeError> error = encode(arch, instruction);
           // Labels have no values yet, and a listing may hide bits.
           const auto is_open = [](const Operand& operand) { return operand.is(TermKind::label); };
           return error && error->code != "hidden-bits" &&
                  (error->code != "bad-operand" || std::ranges::none_of(instruction.operands, is_open));
         });
}

// Most kernels read one of their first parameters, and from sm_90 a descriptor just before those.
bool reads_first_parameter(const Kernel& kernel, Arch arch) {
  const int64_t base = parameter_base(arch);
  int64_t lowest = INT64_MAX;
  for (const Instruction& instruction : kernel.instructions) {
    for (const Operand& operand : instruction.operands) {
      if (operand.space != "c" || operand.terms.size() != 2 || operand.terms[0].value != 0) continue;
      if (const int64_t offset = operand.terms[1].value; offset >= 0x140) lowest = std::min(lowest, offset);
    }
  }
  return lowest >= base - (arch.sm < 90 ? 0 : 0x28) && lowest < base + 0x20;
}

// Offsets show whether instructions have 128 bits.
std::optional<bool> listed_as_wide(const ParsedPiece& piece) {
  size_t offsets = 0;
  for (const ListedLine& line : piece.listed) {
    if (line.offset && *line.offset % 16 == 8) return false;
    offsets += line.offset ? 1 : 0;
  }
  return offsets > 1 ? std::optional(true) : std::nullopt;
}

}  // namespace

Arch infer_arch(const ParsedPiece& piece) {
  const Kernel sample = sample_of(piece.kernel);
  const std::optional<bool> wide = listed_as_wide(piece);
  // A source with control codes and no `.kernel` line comes from maxas, which knows only Maxwell and Pascal.
  const auto has_control = [](const Instruction& own) { return !own.source.control.empty(); };
  const bool like_maxas = std::ranges::any_of(piece.kernel.instructions, has_control) && !piece.declared &&
                          !piece.dumped && piece.kernel.notation == Notation::maxas;
  std::vector<Arch> order;
  std::ranges::copy_if(candidates, std::back_inserter(order),
                       [&](Arch arch) { return !wide || *wide == arch.inline_control(); });
  if (like_maxas) std::ranges::stable_partition(order, [](Arch arch) { return !arch.inline_control(); });
  std::ranges::stable_partition(order, [&](Arch arch) { return reads_first_parameter(piece.kernel, arch); });

  Arch best;
  size_t fewest = SIZE_MAX;
  for (const Arch arch : order) {
    const size_t misfits = count_misfits(sample, arch);
    if (misfits < fewest) best = arch;
    fewest = std::min(fewest, misfits);
    if (fewest == 0) break;
  }
  return best;
}

}  // namespace warpsmith
