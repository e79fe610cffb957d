#include "core/cost/workload.hpp"

#include <cmath>

#include "core/analysis/banks.hpp"
#include "core/cost/model_constants.hpp"
#include "core/cost/units.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

// The bytes from the lowest address to the highest, which the buffer's size bounds.
double extent(const AccessTrace& access, const Environment& environment, bool has_ends) {
  const LaunchBuffer* buffer = environment.buffer(access.region);
  const double spanned = static_cast<double>(access.most - access.least) + access.worst.bytes;
  if (buffer == nullptr || buffer->bytes == 0) return spanned;
  const auto size = static_cast<double>(buffer->bytes);
  // Stand-ins reach about this far, and real indices may reach anywhere.
  const bool anywhere = access.unknown && spanned > 0x40000;
  return anywhere || (!has_ends && spanned > size / 8) ? size : std::min(size, spanned);
}

void find_footprints(Workload& load, const Environment& environment, const Trace& trace) {
  const std::vector<Operation>& operations = operations_of(*load.analysis);
  std::vector<std::array<AccessTrace, 2>> spans(region_count);
  for (const AccessTrace& access : trace.accesses) {
    if (access.space != MemorySpace::global) continue;
    const Effect effect = operations[access.instruction].memory->effect;
    for (const bool writes : {false, true}) {
      if (effect == (writes ? Effect::load : Effect::store)) continue;
      AccessTrace& span = spans[access.region][writes ? 1 : 0];
      span.region = access.region;
      span.unknown |= access.unknown;
      span.least = std::min(span.least, access.least);
      span.most = std::max(span.most, access.most);
      load.footprints[access.region][writes ? 1 : 0] = extent(span, environment, trace.has_ends);
    }
  }
}

// L2 does the atomics of one sector one after the other.
void add_contention(Workload& load, const Environment& environment, const Trace& trace) {
  for (const AccessTrace& access : trace.accesses) {
    if (access.repeats == 0 || access.space != MemorySpace::global) continue;
    const double bytes =
        std::max(extent(access, environment, trace.has_ends), load.footprints[access.region][1]);
    const double lines = std::max(bytes / line_bytes, 1.0);
    load.instructions[access.instruction].atomic_cycles =
        model::atomic_cycles * access.repeats * (access.lines / access.requests) / lines;
  }
}

// Each thread's stack stays in L1 only while the stacks of all resident threads fit. Stores go through to L2.
void add_stack_traffic(Workload& load, const Trace& trace, const BlockNeeds& needs) {
  uint64_t lowest = stack_top;
  for (const AccessTrace& access : trace.accesses) {
    if (access.space == MemorySpace::local && !access.unknown) lowest = std::min(lowest, access.least);
  }
  const double resident =
      std::min<double>(load.resident_blocks, std::ceil(load.blocks / load.gpu->multiprocessors));
  const double stacks = static_cast<double>(stack_top - lowest) * warp_size * load.block_warps * resident;
  const double room = std::max(load.gpu->l1_kb * 1024.0 - resident * needs.shared_bytes, 16384.0) *
                      model::l1_share_for_stacks;
  const double missing = stacks > room ? 1 - room / stacks : 0;
  load.footprints[local_region].fill(0);
  for (const AccessTrace& access : trace.accesses) {
    if (access.space != MemorySpace::local) continue;
    InstructionWork& work = load.instructions[access.instruction];
    const double share = work.writes ? std::max(missing, model::stack_stores_to_l2) : missing;
    work.l2_sectors += share * access.units;
    work.l2_requests += share * access.lines;
  }
}

}  // namespace

void add_access(InstructionWork& work, const AccessTrace& access, const MemoryOperation& memory) {
  work.writes = memory.effect != Effect::load;
  if (access.space == MemorySpace::shared) {
    work.l1_cycles += access.units * (memory.effect == Effect::atomic ? model::shared_atomic_cycles : 1);
    return;
  }
  const double data = access.lanes * memory.bytes / line_bytes;
  work.l1_cycles +=
      std::max({access.requests * model::request_cycles, access.lines * model::line_cycles, data});
  work.requests += access.requests;
  work.region = access.space == MemorySpace::local ? local_region : access.region;
  work.l2_sectors += access.l2_sectors;
  work.l2_requests += access.units > 0 ? access.lines * access.l2_sectors / access.units : 0;
  work.dram_sectors += access.dram_sectors;
}

Workload find_workload(const KernelAnalysis& analysis, const Environment& environment, const Trace& trace,
                       const Gpu& gpu, const BlockNeeds& needs, const Occupancy& occupancy) {
  const Arch arch = analysis.kernel().arch;
  Workload load{&analysis, &gpu, static_cast<double>(volume(environment.grid())),
                static_cast<int>((volume(environment.block()) + warp_size - 1) / warp_size),
                std::max(occupancy.blocks, 1)};
  load.instructions.reserve(trace.instructions.size());
  double critical = 0;
  for (uint32_t index = 0; index < trace.instructions.size(); ++index) {
    const InstructionTrace& traced = trace.instructions[index];
    const Traits& kind = traits(arch, analysis[index]);
    InstructionWork& work = load.instructions.emplace_back(InstructionWork{
        traced.executed, traced.longest, traced.executed > 0 ? traced.taken / traced.executed : 0, &kind,
        unit_cycles(kind, analysis[index])});
    critical += traced.longest;
    work.bank_cycles = analysis.banks()[index].cost.avoidable();
    // Shuffles pass through the crossbar of shared memory, and a warpgroup MMA reads a quarter of its tiles a
    // warp.
    if (kind.queue == Queue::shared && kind.space == MemorySpace::none && kind.effect == Effect::none)
      work.l1_cycles = traced.executed;
    if (kind.async == AsyncRole::warpgroup_mma) work.l1_cycles = traced.executed * work.unit_cycles / 8;
  }
  if (critical > 0) load.imbalance = trace.longest_warp * load.blocks / critical;
  for (const LoopTrace& loop : trace.loops) load.loop_entries.push_back(loop.entries);
  for (const AccessTrace& access : trace.accesses)
    add_access(load.instructions[access.instruction], access,
               *operations_of(analysis)[access.instruction].memory);
  find_footprints(load, environment, trace);
  add_contention(load, environment, trace);
  add_stack_traffic(load, trace, needs);
  return load;
}

}  // namespace warpsmith
