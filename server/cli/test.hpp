// `warpsmith test`: encodes each instruction of a binary or listing from its text, and compares the bits.
#pragma once

#include <string>

namespace warpsmith {

struct TestOptions {
  std::string input;
  std::string arch;  // --arch
  bool reg = false;  // --reg: also list the register bank conflicts
  bool all = false;  // --all: also list the instructions that pass
};

int run_test(const TestOptions& options);

}  // namespace warpsmith
