// The kernels of a binary, a source or a listing alike, for subcommands that only look at code.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/views/kernel_setting.hpp"
#include "server/cli/frame.hpp"

namespace warpsmith {

struct InputKernel {
  std::string name;
  Arch arch;
  // A binary's kernels are decoded only now, so that a library need not fit in memory.
  std::function<std::shared_ptr<const KernelAnalysis>()> load;
  std::function<std::optional<KernelSetting>()> setting;
};

// All kernels, or those that `-k wanted` means. Hazards do not matter here. Throws Error if there is no
// kernel, and after printing the errors of a source that does not encode, and if `output` is one of the files
// read.
std::vector<InputKernel> read_kernels(const std::string& path, const std::string& wanted,
                                      const SourceArguments& arguments, const std::string& output = {});

// The demangled name and the architecture.
std::string kernel_title(const InputKernel& kernel);

}  // namespace warpsmith
