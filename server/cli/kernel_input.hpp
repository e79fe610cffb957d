// The kernels of a binary, a source, a listing or a file to compile, for subcommands that only look at code.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/cubin/lift.hpp"
#include "core/views/kernel_setting.hpp"
#include "server/cli/frame.hpp"
#include "server/host/project.hpp"

namespace warpsmith {

// Any thread may call its functions.
struct InputKernel {
  std::string file;  // as the user named it
  std::string name;
  Arch arch;
  // A binary's kernels are decoded only now, so that a library need not fit in memory.
  std::function<std::shared_ptr<const KernelAnalysis>()> load;
  std::function<std::optional<KernelSetting>()> setting;
  // The path of a file that a `.loc` names, or empty.
  std::function<std::string(std::string_view name)> source_path;
  std::shared_ptr<const ProjectSettings> project;  // with Lift::cost
  bool has_siblings = false;                       // other kernels of its file were chosen too
};

// The launch to forecast. What is empty is not given.
struct ForecastOptions {
  std::string gpu;                 // --gpu
  std::string grid;                // --grid
  std::string block;               // --block
  std::optional<uint32_t> shared;  // --shared
  std::vector<std::string> arguments;
};

struct InputOptions {
  std::string kernel;  // -k
  SourceArguments source;
  CompilerArguments compiler;
  ForecastOptions launch;
  std::string ptx;  // --ptx
};

// Returns the files among the words, and puts the rest, such as "u32=4" and "f32x1024", into the launch.
// Throws UsageError if the launch's options are malformed.
std::vector<std::string> take_launch_arguments(const std::vector<std::string>& words,
                                               ForecastOptions& launch);

// Null for an empty name. Throws UsageError, listing the GPUs, for an unknown one.
const Gpu* gpu_argument(const std::string& name);

// Applies -k to one file after another. Of several files, only one needs to have the kernel.
class KernelFilter {
 public:
  KernelFilter(std::string wanted, size_t files) : wanted_(std::move(wanted)), files_left_(files) {}

  // Whether a kernel of that file is meant, by its name. Throws Error if -k could mean several of them, or if
  // this is the last file and none had the kernel.
  using Test = std::function<bool(std::string_view name)>;
  Test among(const std::vector<std::string>& names, const std::string& file);

 private:
  std::string wanted_;
  size_t files_left_;
  bool found_ = false;
};

// The kernels of a file that `choice` picks. Hazards do not matter here. Throws Error after printing the
// errors of a source that does not encode, and if `output` is one of the files read.
std::vector<InputKernel> read_file_kernels(const std::string& path, const InputOptions& options, Lift depth,
                                           KernelFilter& choice, const std::string& output = {});
// The same for several files and -k. Also throws Error if there is no kernel at all.
std::vector<InputKernel> read_kernels(const std::vector<std::string>& paths, const InputOptions& options,
                                      Lift depth, const std::string& output = {});

// The demangled name and the architecture.
std::string kernel_title(const InputKernel& kernel);

}  // namespace warpsmith
