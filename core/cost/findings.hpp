// The causes of slowness. Each search proposes suspects with a cure, and the model says what the cure gains.
#pragma once

#include <functional>
#include <map>

#include "core/cost/forecast.hpp"
#include "core/cost/workload.hpp"

namespace warpsmith {

struct TracedLaunch {
  const KernelAnalysis& analysis;
  const std::vector<Operation>& operations;
  const std::vector<SourceLine>& lines;
  const Environment& environment;
  const Trace& trace;
  const Trace* other;  // of another launch, where this one was assumed
  const Workload& load;
  const BlockNeeds& needs;
  const Occupancy& occupancy;
  bool grid_given = false;

  // What one finding covers: a source line, or without lines a loop.
  std::pair<SourceLine, int> group_of(uint32_t instruction) const;
  // The same access in the other launch, or this one if there is none.
  const AccessTrace& in_other_launch(const AccessTrace& access) const;
};

template <class Member>
using ByLine = std::map<std::pair<SourceLine, int>, std::vector<Member>>;

struct Suspect {
  std::string_view code;
  uint32_t instruction = 0;
  std::string problem;  // a sentence without its full stop, like the next
  std::string remedy;   // an imperative in lower case
  double size = 0;      // instructions or cycles that it accounts for, to choose which to look at
  std::function<void(Workload&)> cure;
  double least_gain = 1.02;
};
using Suspects = std::vector<Suspect>;

void find_wasteful_accesses(const TracedLaunch& evidence, Suspects& out);
void find_exposed_loads(const TracedLaunch& evidence, Suspects& out);
void find_contended_atomics(const TracedLaunch& evidence, Suspects& out);
void find_local_traffic(const TracedLaunch& evidence, Suspects& out);
void find_slow_arithmetic(const TracedLaunch& evidence, Suspects& out);
void find_divergence(const TracedLaunch& evidence, Suspects& out);
void find_low_occupancy(const TracedLaunch& evidence, Suspects& out);
void find_register_conflicts(const TracedLaunch& evidence, Suspects& out);

// "1 sector", "2.5 sectors", "32 sectors".
std::string amount(double count, std::string_view noun);

// Largest gain first. `cycles` is the time of the evidence's workload.
std::vector<CostFinding> rank_findings(const TracedLaunch& evidence, double cycles);

}  // namespace warpsmith
