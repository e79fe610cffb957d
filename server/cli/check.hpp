// warpsmith check: reports what is wrong in sources, listings, binaries, and .cu and .ptx files.
#pragma once

#include "server/cli/kernel_input.hpp"

namespace warpsmith {

struct CheckOptions {
  std::vector<std::string> words;  // files, and the arguments of a launch
  bool json = false;               // --json
  std::string level = "hint";      // --level: the least severe that is shown
  bool fail_on_warning = false;    // --fail-on-warning
  InputOptions input;
};

int run_check(CheckOptions options);

}  // namespace warpsmith
