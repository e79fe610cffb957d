// `warpsmith pre`: a source with nothing left open, which assembles by itself to the same bytes.
#pragma once

#include <string>

#include "server/cli/frame.hpp"

namespace warpsmith {

struct PreOptions {
  std::string input;
  std::string output = "-";  // -o
  SourceArguments source;
  bool debug = false;  // --debug: explain the scheduler's choices in comments
};

int run_pre(const PreOptions& options);

}  // namespace warpsmith
