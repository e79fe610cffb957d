// warpsmith report: the picture of a kernel as one HTML file, or its costs as text.
#pragma once

#include "server/cli/frame.hpp"

namespace warpsmith {

struct ReportOptions {
  std::string file;
  std::string output = "-";  // -o
  std::string kernel;        // -k
  bool text = false;         // --text: one line for each kernel and loop
  SourceArguments source;
};

int run_report(const ReportOptions& options);

}  // namespace warpsmith
