// The model of a whole launch: how long it takes, what limits it, and what mending each cause would gain.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/cost/occupancy.hpp"
#include "core/machine/gpu.hpp"
#include "core/machine/traits.hpp"
#include "core/program/source_lines.hpp"
#include "core/values/launch.hpp"

namespace warpsmith {

// A cause of slowness. It covers all the instructions that one source line has for it.
struct CostFinding {
  std::string_view code;     // a string literal; docs/diagnostics has a page for each
  uint32_t instruction = 0;  // the index of the first
  SourceLine line;
  double speedup = 1;   // the time now, over the time once it is mended
  std::string message;  // what is wrong, what it costs, and what to change in the source
};

struct AccessExcess {
  uint32_t instruction = 0;
  MemorySpace space = MemorySpace::global;  // or shared
  // Passes or sectors over the least that the same bytes need. Empty if the address depends on loaded data or
  // on an argument that was not given, or if the instruction never runs.
  std::optional<double> excess;
};

// A part of the chip, and the share of the time for which it is busy. The last is "latency": the share that
// the warps' own waiting would take if nothing were busy.
struct UnitLoad {
  std::string_view name;  // for people: "DRAM", "shared memory and L1", "FP64 unit"
  double share = 0;
};

struct LoopForecast {
  uint32_t loop = 0;         // the index in FlowGraph::loops and in KernelCost::loops
  uint32_t instruction = 0;  // its first
  SourceLine line;
  std::optional<double> trips;  // iterations each time that a warp enters it, on average
  double share = 0;             // of the time, inner loops included
};

struct LineForecast {
  SourceLine line;
  uint32_t instruction = 0;  // its first
  double share = 0;          // of the time
};

struct Forecast {
  const Gpu* gpu = nullptr;
  Dimensions grid{};  // given or assumed, like the next
  Dimensions block{};
  std::vector<std::string> assumptions;  // one phrase each: "blocks of 256 threads"
  int registers = 0;
  Occupancy occupancy;
  // Both are empty unless the grid, the block and the arguments are known, and where loaded data decides
  // much.
  std::optional<double> executed;  // warp instructions
  std::optional<double> microseconds;
  std::string_view limit;  // the name of the highest load
  std::vector<UnitLoad> loads;
  std::vector<CostFinding> findings;   // largest gain first
  std::vector<AccessExcess> accesses;  // by instruction
  std::vector<LoopForecast> loops;     // largest share first, like the next
  std::vector<LineForecast> lines;     // empty without line information
  std::vector<double> shares;          // of the time, by instruction
};

// Takes some tens of milliseconds at most, whatever the launch. The result points into the kernel. A binary's
// kernel needs Lift::cost for its lines. Without `gpu`, it is the usual one of the kernel's architecture.
// Throws Error for a launch that the kernel cannot have, such as a block beyond its launch bounds.
Forecast forecast(const KernelAnalysis& analysis, const Launch& launch = {}, const Gpu* gpu = nullptr);

// One line for people: "about 88 µs on an H100, limited by shared memory and L1, 50% occupancy".
std::string verdict(const Forecast& forecast);

}  // namespace warpsmith
