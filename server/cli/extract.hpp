// `warpsmith extract`: the kernels of a binary, or of a file that is compiled first, as source.
#pragma once

#include "server/cli/frame.hpp"

namespace warpsmith {

struct ExtractArguments {
  std::string file;
  std::string output;   // -o; default: standard output
  std::string kernel;   // -k
  std::string arch;     // --arch
  int image = 0;        // --image: as `list` numbers them
  bool plain = false;   // --plain
  bool names = false;   // --names
  bool source = false;  // --source: quote the source lines
  CompilerArguments compiler;
};

int run_extract(const ExtractArguments& arguments);

}  // namespace warpsmith
