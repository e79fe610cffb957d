// The commands. Assemble, Insert and Run take the unsaved buffer, and after a failure write nothing.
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
  std::string text;        // what Show Assembly made
  // For the server to keep.
  std::shared_ptr<const Compilation> compilation;
  std::optional<Arch> answered_arch;
  std::optional<std::shared_ptr<const LoadedProfile>> profile;
};

// These may also throw Error.
CommandResult assemble_document(const Query& query, const CommandArguments& arguments);
CommandResult insert_document(const Query& query, const CommandArguments& arguments);
CommandResult run_document(const Query& query, const CommandArguments& arguments);
// A saved .cu or .ptx file. An empty `arch` means that of its last compilation, or of its project.
CommandResult compile_file(const Query& query, const std::string& path, const std::string& arch);
// Shows a profile on all the code that it fits, if it fits a kernel of the query's document, or without one
// of the .cu or .ptx file at `path`, which is compiled if need be. An empty `profile` takes it away.
CommandResult load_profile(const Query& query, const std::string& path, const std::string& profile,
                           const std::string& arch);

}  // namespace warpsmith::ide
