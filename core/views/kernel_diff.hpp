// The differences between two builds of a kernel. Addresses, label names and spelling do not count.
#pragma once

#include <string>

#include "core/analysis/kernel_analysis.hpp"
#include "core/views/kernel_setting.hpp"

namespace warpsmith {

struct DiffRules {
  bool ignore_registers = false;  // and reuse flags, which follow from them
  bool ignore_control = false;    // control codes and reuse flags
  uint32_t context = 3;           // unchanged instructions shown around each change
};

// Leaves out the self-branch and the NOPs that pad a kernel, which a source need not write.
size_t length_without_padding(const KernelAnalysis& analysis);

// Hunks in the manner of a unified diff, or nothing if the kernels are the same.
std::string diff_kernels(const KernelAnalysis& before, const KernelAnalysis& after, DiffRules rules,
                         const KernelSetting& old_setting = {}, const KernelSetting& new_setting = {});

}  // namespace warpsmith
