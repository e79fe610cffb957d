// Measured data on a kernel: Nsight Compute's samples for each instruction and source line, and the
// instructions that caused the stalls.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/program/source_lines.hpp"
#include "core/views/profile_table.hpp"

namespace warpsmith {

struct StallCount {
  std::string reason;  // as in the names of Nsight Compute's metrics: "long_scoreboard"
  uint64_t samples = 0;
};

struct Samples {
  uint64_t count = 0;
  std::vector<StallCount> stalls;  // largest first, and none with 0
  // The samples that this code is to blame for: its own, less those traced to other code, plus those traced
  // to it.
  uint64_t caused = 0;
};

// A sample lands on the instruction that waits. `cause` is the one that it waited for.
struct TracedStall {
  uint32_t waiter = 0;
  uint32_t cause = 0;
  std::string reason;
  uint64_t samples = 0;
};

struct InstructionProfile {
  SourceLine line;
  Samples samples;
  std::vector<TracedStall> traced;   // its own waits, largest first
  std::optional<uint64_t> executed;  // by warps, in one launch
  // Passes and sectors over the least that the same bytes need.
  std::optional<double> shared_excess;
  std::optional<double> global_excess;
};

struct LineProfile {
  SourceLine line;
  uint32_t instruction = 0;  // the one with the most samples
  Samples samples;
};

// It points into the kernel.
struct KernelProfile {
  uint32_t launches = 0;  // whose samples are added up
  Samples samples;
  std::optional<uint64_t> executed;              // warp instructions in one launch
  std::vector<InstructionProfile> instructions;  // by instruction
  std::vector<LineProfile> lines;  // those with samples, by `caused`, largest first; empty without `.loc`
  // Largest first. Those between the same two source lines are one entry, under their largest.
  std::vector<TracedStall> traced;
};

// The kernel's share of a profile. Throws Error, which says why, if the profile has no kernel of that name or
// was measured on other code. A binary's kernel needs Lift::cost for its lines.
KernelProfile profile_of(const KernelAnalysis& analysis, std::span<const ProfileTable> profile);

// A sum is in order again once it is ranked.
void add_samples(Samples& sum, const Samples& part);
void rank_stalls(Samples& samples);

// For a message: the first few names, each on a new line.
std::string profiled_kernels(std::span<const ProfileTable> profile);
// The largest few: "long_scoreboard 81%, wait 9%". Empty if the profile has no reasons.
std::string stall_summary(const Samples& samples);
// "12%", or "0.4%".
std::string percent_text(double part, double whole = 1);

}  // namespace warpsmith
