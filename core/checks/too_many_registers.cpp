// A thread has only the registers that its launch, or the last USETMAXREG, gave it. Touching another faults.
#include <fmt/format.h>

#include <set>

#include "core/analysis/flow.hpp"
#include "core/analysis/occupancy.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

constexpr int most_registers = 255;

struct Limit {
  int registers = 0;
  int64_t set_by = -1;  // the index of a USETMAXREG
};

void apply_resize(const KernelAnalysis& analysis, uint32_t index, Limit& limit) {
  static const Symbol resize("USETMAXREG");
  const Instruction& instruction = analysis[index];
  if (instruction.mnemonic != resize || instruction.form == nullptr) return;
  limit = {static_cast<int>(instruction.operands.back().terms[0].value), index};
}

// The limit at the start of each block. Where paths meet the higher one holds, so that a path which no thread
// takes raises no error.
std::vector<Limit> limits_by_block(const KernelAnalysis& analysis, Limit at_launch) {
  const FlowGraph& flow = analysis.flow();
  std::vector<Limit> limits(flow.blocks.size());
  if (limits.empty()) return limits;
  limits[0] = at_launch;
  for (std::vector<uint32_t> pending{0}; !pending.empty();) {
    const Block& block = flow.blocks[pending.back()];
    Limit limit = limits[pending.back()];
    pending.pop_back();
    for (uint32_t index = block.begin; index < block.end; ++index) apply_resize(analysis, index, limit);
    for (const Edge& edge : block.successors) {
      if (limit.registers <= limits[edge.block].registers) continue;
      limits[edge.block] = limit;
      pending.push_back(edge.block);
    }
  }
  return limits;
}

void report(const KernelAnalysis& analysis, uint32_t index, const Access& access, Limit limit,
            Diagnostics& out) {
  const int reserved = chip(analysis.kernel().arch).reserved_registers;
  const int needed = access.first.number + access.count + reserved;
  const std::string_view source = limit.set_by >= 0                   ? "USETMAXREG leaves it"
                                  : limit.registers == most_registers ? "a thread can have at most"
                                                                      : "the kernel is given";
  Diagnostic& diagnostic = out.error(
      "too-many-registers", place_of(analysis[index], access),
      fmt::format("using {} needs {} registers{}, but {} {}", register_text(analysis[index], access), needed,
                  reserved > 0 ? " with the 2 that the hardware keeps" : "", source, limit.registers));
  if (limit.set_by >= 0) diagnostic.note(analysis[limit.set_by].place(), "the limit is set here");
}

}  // namespace

void check_too_many_registers(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const AccessTable& accesses = analysis.accesses();
  const FlowGraph& flow = analysis.flow();
  const int reserved = chip(kernel.arch).reserved_registers;
  const std::vector<Limit> limits =
      limits_by_block(analysis, {std::min(kernel.registers.value_or(most_registers), most_registers)});
  std::set<std::pair<int64_t, int>> reported;  // each register once under each limit
  for (size_t number = 0; number < flow.blocks.size(); ++number) {
    Limit limit = limits[number].registers > 0 ? limits[number] : Limit{most_registers};
    for (uint32_t index = flow.blocks[number].begin; index < flow.blocks[number].end; ++index) {
      apply_resize(analysis, index, limit);
      for (const Access& access : accesses[index]) {
        if (access.first.file == RegisterFile::general &&
            access.first.number + access.count + reserved > limit.registers &&
            reported.emplace(limit.set_by, access.first.number).second) {
          report(analysis, index, access, limit, out);
        }
      }
    }
  }
}

}  // namespace warpsmith
