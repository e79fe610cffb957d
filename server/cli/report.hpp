// warpsmith report: what limits each kernel and what to change, as text, JSON or one HTML file.
#pragma once

#include "server/cli/kernel_input.hpp"

namespace warpsmith {

struct ReportOptions {
  std::vector<std::string> words;  // files, and the arguments of the launch
  std::string output = "-";        // -o
  bool text = false;               // --text
  bool json = false;               // --json
  bool embed = false;              // --embed
  std::string profile;             // --profile
  InputOptions input;
};

int run_report(ReportOptions options);

}  // namespace warpsmith
