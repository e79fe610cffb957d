// The source line of each instruction, from its `.loc` and `.inlined_at` annotations.
#pragma once

#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

struct SourceLine {
  std::string_view file;  // as `.loc` names it; it lies in the kernel
  uint32_t line = 0;      // from 1; 0 if not known

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

// By instruction, the line that the kernel's author wrote: of the calls that were inlined, the innermost that
// lies in the kernel's own file.
std::vector<SourceLine> user_lines(const Kernel& kernel);

}  // namespace warpsmith
