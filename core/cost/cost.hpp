// The cost model. Cycles are estimates for one warp that has its scheduler to itself and runs every
// instruction once, in order, with global loads served by the L2 cache.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/banks.hpp"
#include "core/analysis/kernel_analysis.hpp"
#include "core/analysis/liveness.hpp"
#include "core/cost/occupancy.hpp"

namespace warpsmith {

struct InstructionCost {
  uint32_t issue = 0;       // the cycle in which it issues, from the start of the kernel
  uint32_t waited = 0;      // cycles just before that, spent on scoreboards or a busy unit
  uint16_t cycles = 0;      // from its issue until the next may issue: its stall, or more
  uint8_t bank_cycles = 0;  // the part of `cycles` that reading the banks adds
  bool conflict = false;    // other register numbers would save some of those
  uint16_t live = 0;        // general registers in use
};

// From the instruction that sets a scoreboard to the next one in the text that waits for it.
struct ScoreboardSpan {
  uint8_t scoreboard = 0;
  bool write = false;  // else a read scoreboard
  uint32_t setter = 0;
  uint32_t waiter = 0;  // the count of instructions, if there is none
};

// What a microbenchmark should measure: from one read of the clock to the next in its block.
struct ClockedSpan {
  uint32_t first = 0;
  uint32_t second = 0;
  uint32_t cycles = 0;
};

struct RegionCost {
  InstructionSpan span;
  uint32_t instructions = 0;  // without the padding after the kernel's end
  uint32_t cycles = 0;        // of a loop: one iteration, once it runs steadily
  uint32_t stall_cycles = 0;  // the sum of the stall counts
  uint32_t wait_cycles = 0;
  uint32_t bank_cycles = 0;
  uint32_t conflicts = 0;
  uint32_t spills = 0;  // stores and reloads of spilled registers
  int live = 0;         // the most general registers in use
};

struct KernelCost {
  RegionCost whole;
  std::vector<RegionCost> loops;  // as in FlowGraph; an outer loop holds one pass of its inner ones
  int registers = 0;
  Occupancy occupancy;
  bool shared_size_unknown = false;  // it uses shared memory and declares none, so the occupancy may be lower
  std::vector<InstructionCost> timeline;    // by instruction
  std::vector<ScoreboardSpan> scoreboards;  // by setter
  std::vector<ClockedSpan> clocked;
};

const KernelCost& cost_of(const KernelAnalysis& analysis);
// Far quicker, for one loop. It leaves out the live registers and the spills, and stops once it has counted
// more than `enough` cycles.
RegionCost time_of_loop(const KernelAnalysis& analysis, int loop, uint64_t enough = UINT64_MAX);

// For people: "96 instructions, 24 registers, 100% occupancy, about 410 cycles, 2 register bank conflicts".
std::string summary(const KernelCost& cost);
std::string loop_summary(const RegionCost& loop);

}  // namespace warpsmith
