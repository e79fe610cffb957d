// warpsmith run: launches a kernel, shows what it wrote, and times it.
#pragma once

#include "server/cli/frame.hpp"
#include "server/host/binary_file.hpp"
#include "server/host/cuda_run.hpp"

namespace warpsmith {

struct RunOptions {
  std::string file;
  std::string kernel;   // -k
  std::string against;  // --against
  SourceArguments source;
  LaunchOptions launch;
};

struct ChosenKernel {
  RunnableKernel kernel;
  size_t image = 0;
};
// The kernel of a binary that the GPU would run: the one named `twin` if there is one, else the one that -k
// means. Empty after the checker's errors, which it prints.
std::optional<ChosenKernel> choose_runnable(const BinaryFile& binary, const std::string& twin,
                                            const RunOptions& options);

// Also returns 1 if the outputs differ from those of `against`.
int run_run(const RunOptions& options);

}  // namespace warpsmith
