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
};

struct InputOptions {
  std::string kernel;  // -k
  SourceArguments source;
  CompilerArguments compiler;
};

// All kernels of those files, or those that -k means. Hazards do not matter here. Throws Error if a file has
// no kernel, and after printing the errors of a source that does not encode, and if `output` is one of the
// files read.
std::vector<InputKernel> read_kernels(const std::vector<std::string>& paths, const InputOptions& options,
                                      Lift depth, const std::string& output = {});

// The demangled name and the architecture.
std::string kernel_title(const InputKernel& kernel);

}  // namespace warpsmith
