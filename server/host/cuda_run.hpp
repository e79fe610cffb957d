// Launching and timing a kernel, for `warpsmith run` and the editors' command. Every failure throws Error.
//
// A kernel that faults or hangs can leave the driver unusable for the rest of the process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/cubin/cubin.hpp"
#include "core/program/kernel.hpp"
#include "server/host/cuda_driver.hpp"

namespace warpsmith {

// As docs/running.md describes them.
struct LaunchOptions {
  std::vector<std::string> arguments;  // one for each parameter: "u32=1024", "f32x1024=random"
  std::string grid, block, cluster;    // "X", "X,Y" or "X,Y,Z"; empty for the default
  bool cooperative = false;
  uint32_t shared = 0;             // bytes of dynamic shared memory
  uint32_t repeat = 20;            // timed launches
  uint32_t seed = 1;               // of the random buffers
  uint32_t print = 8;              // values shown of each buffer that the kernel changes
  std::vector<std::string> saves;  // "PARAMETER=FILE", by name or by position from 0
  double tolerance = 0;            // the relative difference that floats may have in a comparison
  double timeout = 10;             // seconds for one launch
  int device = 0;
};

// The caller has checked it.
struct RunnableKernel {
  std::string label;  // the file that it came from
  std::string cubin;
  std::string name;                          // as in the symbol table
  std::vector<std::string> parameter_names;  // if the source gives them
};

struct RunOutcome {
  std::string text;    // for people: the device, the results, the times and the comparison
  bool agrees = true;  // with `against`
};

// `against` may be null. Arguments are checked before the driver is loaded.
RunOutcome run_on_gpu(const RunnableKernel& kernel, const RunnableKernel* against,
                      const LaunchOptions& options);

// Its index in `cubin`, which is its own.
size_t entry_of(const Cubin& cubin, const RunnableKernel& kernel);
std::vector<Parameter> parameters_of(const RunnableKernel& kernel);
Arch gpu_arch(int device);
// The same for building a source, so it also throws for a chip that we have no tables for.
Arch known_gpu_arch(int device);

}  // namespace warpsmith
