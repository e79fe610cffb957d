// A .cu or .ptx file, compiled: its SASS, and what makes its kernels slow. Immutable, so threads may share
// it.
#pragma once

#include <chrono>

#include "core/base/diagnostic.hpp"
#include "server/host/compile_settings.hpp"
#include "server/ide/estimate.hpp"
#include "server/ide/place_runs.hpp"
#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// What is wrong at a line of a source, as that was when it was compiled.
struct SourceProblem {
  Severity severity = Severity::warning;
  std::string_view code;
  FileLine place;
  std::string message;
  std::optional<FileLine> inlined;  // the line in another of the user's files that does the work
};

struct CompiledKernel {
  explicit CompiledKernel(Kernel lifted) : kernel(std::move(lifted)), analysis(kernel) {}

  // See PlaceResolver::places().
  const std::vector<FileLine>& places(uint32_t instruction) const;
  // Where a line that the forecast gives for that instruction is shown.
  FileLine shown_place(uint32_t instruction, warpsmith::SourceLine line) const;

  Kernel kernel;
  KernelAnalysis analysis;
  std::optional<Estimate> estimate;  // empty for a device function
  std::vector<SourceProblem> problems;
  std::vector<PlaceRun> runs;                             // with their places resolved
  std::map<std::string, std::string, std::less<>> paths;  // by the names in `.loc`
  FileLine heading;                                       // where it is defined
  uint32_t view_heading = 0;                              // its line in the view, from 0 like the next
  std::vector<uint32_t> view_lines;                       // by instruction
};

// The text of files as the compiler saw it, by path.
using CompiledTexts = std::map<std::string, DocumentPtr>;

struct CompiledCode {
  Arch arch;
  std::string view;  // the SASS, with comments that quote the source in place of `.loc` and `.ptx_line`
  std::vector<std::unique_ptr<const CompiledKernel>> kernels;
  CompiledTexts sources;  // the user's files that have code in it
};

struct Compilation {
  std::string path;
  std::optional<Arch> arch;  // the user's choice for this file, if any
  std::chrono::system_clock::time_point started;
  // After a failure, that of the last compilation that succeeded, or null.
  std::shared_ptr<const CompiledCode> code;
  std::string failure;
  std::vector<SourceProblem> errors;  // the parts of the failure
  CompiledTexts failed_sources;
  std::string held_back;
  std::vector<std::string> paths;  // a change to one of these makes it outdated
};

// How the project and the settings compile that file. Throws Error.
CompileSettings settings_for(const Snapshot& snapshot, const std::string& path, std::optional<Arch> arch);
// Runs the compiler. A fault in the source or the project is a `failure`. Throws only Cancelled.
Compilation compile_source(const Query& query, const std::string& path, std::optional<Arch> arch);
// One line for the user.
std::string summary(const Compilation& compilation);

// The compilation whose view that document shows, or null.
const Compilation* viewed_compilation(const Snapshot& snapshot, const Document& document);

}  // namespace warpsmith::ide
