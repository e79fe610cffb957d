#include "core/cost/workload.hpp"

#include <cmath>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/cost/model_constants.hpp"
#include "core/cost/units.hpp"
#include "core/machine/opcode_set.hpp"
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

// A compare-and-swap in a loop is tried again by all lanes but one, until each has had its turn.
void add_retries(Workload& load, const AccessTrace& access) {
  const FlowGraph& flow = load.analysis->flow();
  const int loop = retry_loop(*load.analysis, access.instruction);
  if (loop < 0 || access.repeats < 1.5 * access.requests) return;
  load.retries = true;
  const double tries = access.repeats / access.requests * (access.unknown ? 1 : model::rival_warps);
  load.instructions[access.instruction].l1_cycles = access.requests * model::swap_cycles;
  for_each_in_loop(flow, loop, [&](uint32_t index) { scale_work(load.instructions[index], tries); });
}

// L2 does the atomics of one line one after the other, and those of a few lines side by side.
void add_contention(Workload& load, const Trace& trace) {
  for (const AccessTrace& access : trace.accesses) {
    if (access.repeats > 0 && access.space == MemorySpace::global) {
      // Where a warp has one address, the blocks that run at the same time are taken to have neighbouring
      // ones.
      const double at_once =
          access.repeats > 1.5 * access.requests && !access.unknown
              ? std::min(1.0, load.resident_blocks * load.gpu->multiprocessors / load.blocks)
              : 1;
      const double bytes = std::max<double>(load.footprints[access.region][1] * at_once, access.worst.bytes);
      const double lines =
          std::pow(std::max(bytes / line_bytes, 1.0), bytes < 65536 ? model::atomic_spread_power : 1);
      const bool on_floats = std::ranges::any_of((*load.analysis)[access.instruction].modifiers,
                                                 [](Symbol own) { return own == "RN"; });
      load.instructions[access.instruction].atomic_cycles =
          std::max(model::atomic_cycles * (access.units + access.repeats - access.requests) / lines,
                   on_floats ? model::float_atomic_cycles * access.lanes * access.worst.bytes / bytes : 0);
    }
    if (access.repeats > 0) add_retries(load, access);
  }
}

// What is small enough stays in L1 from one block to the next.
void keep_small_arrays(Workload& load, double room) {
  std::array<double, region_count> asked{};
  for (const InstructionWork& work : load.instructions) {
    if (work.region >= 0 && work.cached) asked[work.region] += work.l2_sectors * sector_bytes;
  }
  for (InstructionWork& work : load.instructions) {
    if (work.region < 0 || !work.cached || asked[work.region] == 0 ||
        load.footprints[work.region][0] > room / 2)
      continue;
    const double share =
        std::min(1.0, load.footprints[work.region][0] * load.gpu->multiprocessors / asked[work.region]);
    work.l2_sectors *= share;
    work.l2_requests *= share;
  }
}

// Each thread's stack stays in L1 only while the stacks of all resident threads fit. Stores go through to L2.
void add_stack_traffic(Workload& load, const Trace& trace, double resident, double l1_bytes) {
  uint64_t lowest = stack_top;
  for (const AccessTrace& access : trace.accesses) {
    if (access.space == MemorySpace::local && !access.unknown) lowest = std::min(lowest, access.least);
  }

  const double stacks = static_cast<double>(stack_top - lowest) * warp_size * load.block_warps * resident;
  const double room = l1_bytes * model::l1_share_for_stacks;
  const double missing = stacks > room ? 1 - room / stacks : 0;
  load.footprints[local_region].fill(0);
  for (const AccessTrace& access : trace.accesses) {
    if (access.space != MemorySpace::local) continue;
    InstructionWork& work = load.instructions[access.instruction];
    const double share = work.writes ? 1 : missing;
    work.l2_sectors += share * access.units;
    work.l2_requests += share * access.lines;
  }
}

}  // namespace

double blocks_at_once(const Gpu& gpu, double blocks, const Occupancy& occupancy) {
  return std::min<double>(std::ceil(blocks / gpu.multiprocessors), std::max(occupancy.blocks, 1));
}

double l1_bytes(const Gpu& gpu, double blocks, const BlockNeeds& needs) {
  return std::max(gpu.l1_kb * 1024.0 - blocks * (needs.shared_bytes + 1024.0), 16384.0);
}

int retry_loop(const KernelAnalysis& analysis, uint32_t index) {
  const bool swaps = analysis[index].has_modifier("CAS") || analysis[index].has_modifier("CAST");
  return swaps ? analysis.flow().blocks[analysis.flow().block_of[index]].loop : -1;
}

void scale_work(InstructionWork& work, double factor) {
  for (double* sum : {&work.executed, &work.critical, &work.l1_cycles, &work.bytes, &work.l2_sectors,
                      &work.l2_requests, &work.dram_sectors, &work.atomic_cycles})
    *sum *= factor;
}

void add_access(InstructionWork& work, const AccessTrace& access, const MemoryOperation& memory) {
  work.writes = memory.effect != Effect::load;
  if (access.space == MemorySpace::shared) {
    work.l1_cycles = std::max(work.l1_cycles, access.units);
    return;
  }
  const double data = access.lanes * memory.bytes / line_bytes;
  // The two halves of a copy to shared memory overlap.
  work.l1_cycles = std::max(
      {work.l1_cycles, access.requests * model::request_cycles, access.lines * model::line_cycles, data});
  work.bytes += access.lanes * memory.bytes;
  work.cached = !work.writes && !memory.bypasses_l1;
  work.region = access.space == MemorySpace::local ? local_region : access.region;
  const double sectors = access.l2_sectors - model::merged_stores * access.stored_again;
  work.l2_sectors += sectors;
  work.l2_requests += access.units > 0 ? access.lines * sectors / access.units : 0;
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
    throw_if_cancelled();
    const InstructionTrace& traced = trace.instructions[index];
    const Traits& kind = traits(arch, analysis[index]);
    InstructionWork& work = load.instructions.emplace_back(InstructionWork{
        traced.executed, traced.longest, traced.executed > 0 ? traced.taken / traced.executed : 0, &kind,
        unit_cycles(kind, analysis[index])});
    critical += traced.longest;
    work.bank_cycles = analysis.banks()[index].cost.avoidable();
    // Shuffles and barriers pass through the crossbar of shared memory, and a warpgroup MMA reads a quarter
    // of its tiles a warp.
    if (kind.queue == Queue::shared && kind.space == MemorySpace::none && kind.effect == Effect::none)
      work.l1_cycles = traced.executed;
    if (has_trait(arch, analysis[index], Trait::barrier))
      work.l1_cycles = traced.executed * model::arrival_cycles;
    if (kind.async == AsyncRole::warpgroup_mma)
      work.l1_cycles =
          traced.executed *
          (work.unit_cycles / 8.0 +
           (analysis[index].operands.size() > 1 && analysis[index].operands[1].is_address() ? 4 : 0));
  }
  if (critical > 0) load.imbalance = trace.longest_warp * load.blocks / critical;
  for (const LoopTrace& loop : trace.loops) load.loop_entries.push_back(loop.entries);
  for (const AccessTrace& access : trace.accesses)
    add_access(load.instructions[access.instruction], access,
               *operations_of(analysis)[access.instruction].memory);
  find_footprints(load, environment, trace);
  add_contention(load, trace);
  const double resident = blocks_at_once(gpu, load.blocks, occupancy);
  keep_small_arrays(load, l1_bytes(gpu, resident, needs));
  add_stack_traffic(load, trace, resident, l1_bytes(gpu, resident, needs));
  return load;
}

}  // namespace warpsmith
