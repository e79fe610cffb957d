// Runs sampled warps of a launch along their real paths, and scales what they do to the whole launch.
#pragma once

#include "core/values/lane_pattern.hpp"

namespace warpsmith {

constexpr uint32_t no_instruction = UINT32_MAX;

// Counts are for the whole launch, in warps.
struct InstructionTrace {
  double executed = 0;
  double lanes = 0;    // that take part, which a false guard's do not
  double longest = 0;  // by the warp of each block that has the most to do
  double busiest = 0;  // by the warp of each block that runs this instruction most
  double taken = 0;    // of a branch
  // The branch or comparison that leaves lanes idle here, and whether loaded data decides that.
  uint32_t narrowed_by = no_instruction;
  bool narrowed_by_data = false;
  bool on_data = false;  // its result is not known
};

// One instruction in one space.
struct AccessTrace {
  uint32_t instruction = 0;
  MemorySpace space = MemorySpace::global;  // or shared, or local
  bool unknown = false;                     // an address was a stand-in, so the figures are only plausible
  double requests = 0;
  double lanes = 0;
  double units = 0;  // passes or sectors
  double ideal = 0;
  double lines = 0;         // of L1
  double l2_sectors = 0;    // that L1 does not hold
  double dram_sectors = 0;  // those, with the neighbours that come along
  double stored_again = 0;  // sectors that a store just before has written too
  double repeats = 0;       // of an atomic: the most lanes on one address, summed over the requests
  int region = 0;
  uint64_t least = UINT64_MAX, most = 0;  // address
  LanePattern worst;
  PatternCost worst_cost;

  double excess() const { return ideal > 0 ? units / ideal : 1; }
};

struct LoopTrace {
  double entries = 0;
  bool open = false;  // loaded data decides how long it runs
};

struct Trace {
  std::vector<InstructionTrace> instructions;
  std::vector<AccessTrace> accesses;  // by instruction
  std::vector<LoopTrace> loops;       // as in FlowGraph
  double executed = 0;
  double doubtful = 0;      // instructions that loaded data may add or remove
  double longest_warp = 0;  // the instructions of the sampled warp that ran the most
  bool has_ends = false;    // the first and the last block ran, so `least` and `most` span what is touched
  bool complete = true;     // false if a warp ran out of work, or went where it could not be followed
};

struct TraceOptions {
  uint64_t work = 1'400'000;  // a unit is about one simple instruction
  double l1_lines = 32;       // that one warp can count on
};

// The time is bounded by `work`, whatever the grid and the trip counts.
Trace trace_launch(const KernelAnalysis& analysis, const Environment& environment,
                   const TraceOptions& options = {});

}  // namespace warpsmith
