// Mends the hazards of a whole source, in the files that the author edits.
#pragma once

#include "core/expand/names.hpp"
#include "core/pipeline/build.hpp"

namespace warpsmith {

enum class FixReach { top_file, includes };

struct SourceFix {
  std::vector<FileEdit> edits;   // ordered and disjoint
  std::vector<Finding> changes;  // hints with no code, saying what the edits do
};

// `build` is that of the source with these options.
// Text that Perl quotes is edited only if the source then has the same instructions and fewer hazards. Check
// the edited source to see what remains.
SourceFix fix_source(const Source& source, const Build& build, const BuildOptions& options, FixReach reach);

}  // namespace warpsmith
