// Whole sources: checking and assembling them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/pipeline/source.hpp"

namespace warpsmith {

class SourceHistory;

// It refers to its Source, which must outlive it.
struct Build {
  std::vector<std::unique_ptr<BuiltKernel>> kernels;  // their diagnostics have moved to `findings`
  std::vector<bool> has_hazard;  // by kernel, since a finding may stand for its repeats in several
  std::vector<Directive> directives;
  std::vector<Finding> findings;  // Source::findings() included

  bool failed() const { return has_errors(findings); }
  // For the cubin writers and source_text(). Leaves `kernels` empty.
  Program take_program();
};

// Builds the kernels on all cores. In a listing, BuildOptions::arch picks the kernels of that chip.
Build build_source(const Source& source, const BuildOptions& options, SourceHistory* history = nullptr);

struct Check {
  size_t kernels = 0;
  std::vector<Finding> findings;
  std::vector<std::string> names;  // of the kernels
};
// The findings alone. Of a listing it holds only one kernel for each core at a time.
Check check_source(const Source& source, const BuildOptions& options);

struct Assembly {
  std::string cubin;  // empty if a finding is an error
  std::vector<std::string> kernels;
  std::vector<Finding> findings;
  Program program;  // what the cubin was made from
};
Assembly assemble_source(const Source& source, BuildOptions options);

}  // namespace warpsmith
