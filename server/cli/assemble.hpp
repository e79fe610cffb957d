// warpsmith assemble and insert: from a source to a new cubin, or into a binary that exists.
#pragma once

#include <string>

#include "server/cli/frame.hpp"

namespace warpsmith {

struct AssembleOptions {
  std::string file;
  std::string output;  // -o; by default the source's name with .cubin
  SourceArguments source;
};
int run_assemble(const AssembleOptions& options);

struct InsertOptions {
  std::string file;
  std::string binary;                // by default the project file's
  std::string output;                // -o; by default the binary itself
  std::string kernel;                // -k
  bool no_warnings = false;          // --no-warnings
  std::vector<std::string> allowed;  // --allow
  SourceArguments source;
};
int run_insert(const InsertOptions& options);

}  // namespace warpsmith
