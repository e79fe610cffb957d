// Mends the hazards of a kernel, for `warpsmith fix` and the editor action.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

struct KernelFix {
  std::vector<TextEdit> edits;  // ordered and disjoint
  std::vector<Note> changes;    // what they do, in words
  Diagnostics remaining;        // the hazards that the edits leave
};

// `kernel` is scheduled and encoded, and `text` is what its ranges lie in: the expanded text, if the source
// has macros. Only written control codes change, and no instruction moves.
KernelFix fix_hazards(const Kernel& kernel, std::string_view text);

}  // namespace warpsmith
