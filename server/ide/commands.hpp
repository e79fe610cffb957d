// Assembling, inserting and running the unsaved buffer. A failure writes nothing.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// Paths are absolute, or relative to the document's folder. Any field may be empty.
struct CommandArguments {
  std::string output;
  std::string cubin;
  std::string kernel;
  std::string arch;
  bool force = false;
  std::vector<std::string> launch;  // the command line of `warpsmith run`, after the file
};

struct CommandResult {
  bool ok = false;
  std::string message;
  std::string output;      // the path that was written
  std::string_view needs;  // "arch", "cubin", "output" or "trust", if that would let it go on
};

// These may also throw Error.
CommandResult assemble_document(const Query& query, const CommandArguments& arguments);
CommandResult insert_document(const Query& query, const CommandArguments& arguments);
CommandResult run_document(const Query& query, const CommandArguments& arguments);

}  // namespace warpsmith::ide
