// warpsmith diff: compares two builds of the same kernels, ignoring addresses.
#pragma once

#include "server/cli/kernel_input.hpp"

namespace warpsmith {

struct DiffOptions {
  std::string before;
  std::string after;
  bool ignore_registers = false;  // --ignore-registers
  bool ignore_control = false;    // --ignore-control
  bool exit_code = false;         // --exit-code: return 1 if they differ
  uint32_t context = 3;           // -U, --context
  InputOptions input;
};

int run_diff(const DiffOptions& options);

}  // namespace warpsmith
