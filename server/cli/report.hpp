// warpsmith report: what limits each kernel and what to change, as text, JSON or one HTML file.
#pragma once

#include "server/cli/kernel_input.hpp"

namespace warpsmith {

struct ReportOptions {
  std::vector<std::string> words;  // files, and the arguments of the launch
  std::string output = "-";        // -o
  bool text = false;               // --text
  bool json = false;               // --json
  std::string gpu;                 // --gpu
  std::string grid;                // --grid
  std::string block;               // --block
  std::optional<uint32_t> shared;  // --shared
  InputOptions input;
};

int run_report(const ReportOptions& options);

}  // namespace warpsmith
