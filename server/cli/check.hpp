// warpsmith check: reports what is wrong in sources, listings and binaries.
#pragma once

#include <string>
#include <vector>

#include "server/cli/frame.hpp"

namespace warpsmith {

struct CheckOptions {
  std::vector<std::string> files;
  bool json = false;           // --json
  std::string level = "hint";  // --level: the least severe that is shown
  SourceArguments source;
};

int run_check(const CheckOptions& options);

}  // namespace warpsmith
