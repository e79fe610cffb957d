// warpsmith diff: compares two builds of the same kernels, ignoring addresses.
#pragma once

#include "server/cli/kernel_input.hpp"

namespace warpsmith {

struct DiffOptions {
  std::string before;
  std::string after;
  std::vector<std::string> arguments;  // of the launch
  bool ignore_registers = false;       // --ignore-registers
  bool ignore_control = false;         // --ignore-control
  bool summary = false;                // --summary
  bool json = false;                   // --json
  bool exit_code = false;              // --exit-code: return 1 if they differ
  bool fail_on_regression = false;     // --fail-on-regression
  double tolerance = 5;                // --tolerance, in percent
  uint32_t context = 3;                // -U, --context
  InputOptions input;
};

int run_diff(DiffOptions options);

}  // namespace warpsmith
