// Finds the fastest rewrite of one kernel by timing candidates on the GPU. Every failure throws Error.
#pragma once

#include <functional>
#include <string>

#include "server/host/cuda_run.hpp"

namespace warpsmith {

struct SearchOptions {
  double seconds = 30;
  // Told now and then how much of the time is spent, from 0 to 1, and the best speed so far.
  std::function<void(double share, double speed)> progress;
  bool lists_candidates = false;
};

struct SearchOutcome {
  std::string cubin;  // the original's bytes, unless a gain beyond the noise was measured
  std::string text;   // for people: what changed, and what it gained
};

SearchOutcome search_on_gpu(const RunnableKernel& original, const LaunchOptions& launch,
                            const SearchOptions& options);

}  // namespace warpsmith
