// A thread has only the registers that its launch, or the last USETMAXREG, gave it. Touching another faults.
#include <fmt/format.h>

#include <set>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/cost/occupancy.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/register_count.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

constexpr int most_registers = 255;

struct Limit {
  int registers = 0;
  int64_t set_by = -1;  // the index of a USETMAXREG
};

std::vector<uint32_t> resizes_of(const KernelAnalysis& analysis) {
  static const Symbol resize("USETMAXREG");
  return select_by_mnemonic(analysis, resize);
}

Limit limit_set_by(const KernelAnalysis& analysis, uint32_t index) {
  return {static_cast<int>(analysis[index].operands.back().terms[0].value), index};
}

// The limit at the start of each block. Where paths meet the higher one holds, so that a path which no thread
// takes raises no error.
std::vector<Limit> limits_by_block(const KernelAnalysis& analysis, const std::vector<uint32_t>& resizes,
                                   Limit at_launch) {
  const FlowGraph& flow = analysis.flow();
  std::vector<Limit> limits(flow.blocks.size());
  if (limits.empty()) return limits;
  limits[0] = at_launch;
  for (std::vector<uint32_t> pending{0}; !pending.empty();) {
    const Block& block = flow.blocks[pending.back()];
    Limit limit = limits[pending.back()];
    pending.pop_back();
    const auto after = std::ranges::lower_bound(resizes, block.end);
    if (after != resizes.begin() && after[-1] >= block.begin) limit = limit_set_by(analysis, after[-1]);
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

// The most registers with which a block of that many threads can be launched.
int registers_for_block(Arch arch, uint64_t threads) {
  constexpr uint64_t warp_size = 32;
  constexpr uint64_t granule = 8;
  const uint64_t partitions = chip(arch).register_partitions;
  const uint64_t warps = ((threads + warp_size - 1) / warp_size + partitions - 1) / partitions * partitions;
  return static_cast<int>(chip(arch).block_registers / (warps * warp_size) / granule * granule);
}

// Each thread gets the kernel's count at launch, so one error says it all.
void check_launch(const KernelAnalysis& analysis, const Resources& resources, bool resizes, int most_needed,
                  Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const Stated threads = resources.block_threads;
  const int by_block = threads.value == 0 ? most_registers : registers_for_block(kernel.arch, threads.value);
  const int by_option =
      resources.most_registers.value == 0
          ? most_registers
          : static_cast<int>(std::min<uint64_t>(resources.most_registers.value, most_registers));
  const int most = std::min(by_block, by_option);
  if (most >= most_registers) return;
  Place place{resources.least_registers.range.empty() ? kernel.name_range : resources.least_registers.range};
  int count = kernel.registers.value_or(static_cast<int>(resources.least_registers.value));
  int highest = most;
  const int reserved = chip(kernel.arch).reserved_registers;
  const AccessTable& accesses = analysis.accesses();
  for (uint32_t index = 0; !resizes && most_needed > most && index < kernel.instructions.size(); ++index) {
    for (const Access& access : accesses[index]) {
      const int needed = access.first.number + access.count + reserved;
      if (access.first.file != RegisterFile::general || needed <= highest) continue;
      highest = needed;
      count = std::max(count, needed);
      place = place_of(analysis[index], access);
    }
  }
  if (count <= most) return;
  if (place.range.empty() && !place.offset) place.offset = 0;
  Diagnostic& diagnostic = out.error(
      "too-many-registers", place,
      by_block == most
          ? fmt::format(
                "the kernel needs {} registers, but its launch bounds of {} threads leave each only {}",
                count, threads.value, most)
          : fmt::format("the kernel needs {0} registers, but was compiled for at most {1}; if its launch has "
                        "room for more, write '.attribute maxreg_count, {0}'",
                        count, most));
  const Range bound = by_block == most ? threads.range : resources.most_registers.range;
  if (!bound.empty()) diagnostic.note({bound}, "the limit is set here");
}

// The rules are those of `setmaxnreg` in the PTX manual. A request that the block's registers cannot meet
// waits forever.
void check_resize(const KernelAnalysis& analysis, uint32_t index, Limit before, uint64_t threads,
                  Diagnostics& out) {
  constexpr int64_t least = 24;
  constexpr int64_t most = 256;
  constexpr int64_t warpgroup = 128;
  const Instruction& instruction = analysis[index];
  const int64_t count = instruction.operands.back().terms[0].value;
  const bool releases = instruction.has_modifier("DEALLOC");
  // 0 if it is not known.
  const int at_launch = is_function(analysis.kernel()) ? 0 : analysis.kernel().registers.value_or(0);
  const auto block = static_cast<int64_t>(threads);
  std::string fault;
  if (count < least || count > most || count % 8 != 0) {
    fault = fmt::format("USETMAXREG takes a multiple of 8 from {} to {}, not {}", least, most, count);
  } else if (releases && (at_launch > 0 || before.set_by >= 0) && count > (before.registers + 7) / 8 * 8) {
    fault = fmt::format("this cannot lower the count to {}: a thread has only {} registers here", count,
                        before.registers);
  } else if (!releases && at_launch > 0 && before.set_by < 0 && count < before.registers) {
    fault = fmt::format("this cannot raise the count to {}: a thread already has {} registers", count,
                        before.registers);
  } else if (!releases && at_launch > 0 && block >= warpgroup &&
             count * warpgroup + least * (block - warpgroup) > (at_launch + 7) / 8 * 8 * block) {
    fault = fmt::format(
        "this waits forever: a block of {} threads with {} registers each cannot give a warpgroup {}", block,
        at_launch, count);
  }
  if (!fault.empty())
    out.error("over-limit", instruction.place(instruction.operands.back().range), std::move(fault));
}

}  // namespace

void check_too_many_registers(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const AccessTable& accesses = analysis.accesses();
  const FlowGraph& flow = analysis.flow();
  const int reserved = chip(kernel.arch).reserved_registers;
  const std::vector<uint32_t> resizes = resizes_of(analysis);
  const Limit at_launch{std::min(kernel.registers.value_or(most_registers), most_registers)};
  const Resources resources = stated_resources(kernel);
  const int most_needed = registers_reached(accesses.all()) + reserved;
  if (!is_function(kernel)) check_launch(analysis, resources, !resizes.empty(), most_needed, out);
  if (resizes.empty() && most_needed <= at_launch.registers) return;
  const std::vector<Limit> limits = limits_by_block(analysis, resizes, at_launch);
  auto resize = resizes.begin();
  std::set<std::pair<int64_t, int>> reported;  // each register once under each limit
  for (size_t number = 0; number < flow.blocks.size(); ++number) {
    Limit limit = limits[number].registers > 0 ? limits[number] : Limit{most_registers};
    const Block& block = flow.blocks[number];
    if ((resize == resizes.end() || *resize >= block.end) &&
        (most_needed <= limit.registers ||
         registers_reached(accesses.between(block.begin, block.end)) + reserved <= limit.registers))
      continue;
    for (uint32_t index = block.begin; index < block.end; ++index) {
      if (resize != resizes.end() && *resize == index) {
        if (limits[number].registers > 0)
          check_resize(analysis, index, limit, resources.block_threads.value, out);
        limit = limit_set_by(analysis, *resize++);
      }
      if (most_needed <= limit.registers) continue;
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
