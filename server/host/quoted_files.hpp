// Reading the source files that a kernel's line information names.
#pragma once

#include <functional>

#include "core/views/quoted_files.hpp"

namespace warpsmith {

// Without their indentation, and cut to a length that can be shown. Throws Error if the file cannot be read.
std::vector<std::string> read_quoted_lines(const std::string& path);

// From the name in a `.loc` to a path, or to nothing.
using SourcePaths = std::function<std::string(std::string_view name)>;

// The paths of the files that hold the kernel's own lines.
QuotedFiles find_quoted_files(const Kernel& kernel, const SourcePaths& path_of);
// Adds their text. A binary can name any file and a page gets passed on, so only files named like source code
// are read.
void read_quoted_files(QuotedFiles& files);

}  // namespace warpsmith
