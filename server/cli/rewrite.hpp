// warpsmith fix and fmt: the subcommands that rewrite a source.
#pragma once

#include <string>
#include <vector>

#include "server/cli/frame.hpp"

namespace warpsmith {

struct FixOptions {
  std::string file;
  std::string output;  // -o; by default the file itself
  SourceArguments source;
};
// Also returns 1, with the repairs written, if hazards remain.
int run_fix(const FixOptions& options);

struct FormatOptions {
  std::vector<std::string> files;
  std::string output;  // -o; by default each file itself
  bool check = false;  // --check: write nothing, and return 1 if a file would change
};
int run_fmt(const FormatOptions& options);

}  // namespace warpsmith
