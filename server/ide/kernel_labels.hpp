// Short names for a list of kernels, whose template arguments may run to thousands of characters.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::ide {

// One for each demangled name. A long name keeps only the words that tell it from the others, with "…"
// between.
std::vector<std::string> kernel_labels(const std::vector<std::string>& names);

}  // namespace warpsmith::ide
