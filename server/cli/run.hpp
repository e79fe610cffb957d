// warpsmith run: launches a kernel, shows what it wrote, and times it.
#pragma once

#include "server/cli/frame.hpp"
#include "server/host/cuda_run.hpp"

namespace warpsmith {

struct RunOptions {
  std::string file;
  std::string kernel;   // -k
  std::string against;  // --against
  SourceArguments source;
  LaunchOptions launch;
};

// Also returns 1 if the outputs differ from those of `against`.
int run_run(const RunOptions& options);

}  // namespace warpsmith
