// warpsmith optimize: rewrites a binary's kernels to run faster, with the same results.
#pragma once

#include "server/cli/frame.hpp"
#include "server/host/cuda_run.hpp"

namespace warpsmith {

struct OptimizeOptions {
  std::string file;
  std::string output;  // -o
  std::string kernel;  // -k
  std::string arch;
  double seconds = 30;
  bool verbose = false;
  // There is a launch if this has a size or an argument.
  LaunchOptions launch;
};

int run_optimize(const OptimizeOptions& options);

}  // namespace warpsmith
