// What a launch asks of each part of the chip. A finding changes a copy of it, to see what a cure would gain.
#pragma once

#include "core/cost/occupancy.hpp"
#include "core/machine/gpu.hpp"
#include "core/values/trace.hpp"

namespace warpsmith {

// Sums are over the whole launch.
struct InstructionWork {
  double executed = 0;
  double critical = 0;  // the executions that a block's time depends on
  double taken = 0;     // the share of the executions that jump
  const Traits* kind = nullptr;
  int unit_cycles = 0;   // of one execution
  int bank_cycles = 0;   // likewise, that other register numbers would save
  double l1_cycles = 0;  // in the path that shared memory and L1 have in common
  double bytes = 0;      // that the lanes move in global or local memory
  double l2_sectors = 0;
  double l2_requests = 0;
  double dram_sectors = 0;    // if nothing else brought them into L2
  double atomic_cycles = 0;   // on the busiest address
  double latency_factor = 1;  // less than 1 where a cure overlaps several
  int region = -1;
  bool writes = false;
  bool cached = false;  // in L1
};

struct Workload {
  const KernelAnalysis* analysis = nullptr;
  const Gpu* gpu = nullptr;
  double blocks = 1;
  int block_warps = 1;
  int resident_blocks = 1;
  double imbalance = 1;           // the longest block over the average one
  double block_start_factor = 1;  // less than 1 where a cure needs fewer blocks
  bool retries = false;           // compare-and-swap loops run more often than the trace saw
  std::vector<InstructionWork> instructions;
  std::vector<double> loop_entries;
  std::array<std::array<double, 2>, region_count> footprints{};  // the bytes read and written of each region
};

Workload find_workload(const KernelAnalysis& analysis, const Environment& environment, const Trace& trace,
                       const Gpu& gpu, const BlockNeeds& needs, const Occupancy& occupancy);
// On one multiprocessor, and what their shared memory leaves of its L1.
double blocks_at_once(const Gpu& gpu, double blocks, const Occupancy& occupancy);
double l1_bytes(const Gpu& gpu, double blocks, const BlockNeeds& needs);
// The loop that tries this compare-and-swap until it succeeds, or -1.
int retry_loop(const KernelAnalysis& analysis, uint32_t index);

// Multiplies all that the instruction does.
void scale_work(InstructionWork& work, double factor);
// Sets the memory figures of `work` for an access with this many passes, or sectors and lines.
void add_access(InstructionWork& work, const AccessTrace& access, const MemoryOperation& memory);

}  // namespace warpsmith
