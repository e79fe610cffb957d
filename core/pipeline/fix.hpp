// Mends the hazards of a kernel, for `warpsmith fix` and the editor action.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

struct KernelFix {
  std::vector<TextEdit> edits;  // ordered and disjoint
  std::vector<Note> changes;    // what they do, in words
};

// The kernel is scheduled and encoded, and the analysis has the text that its ranges lie in. Only written
// control codes change, and no instruction moves.
KernelFix fix_hazards(const KernelAnalysis& analysis);

}  // namespace warpsmith
