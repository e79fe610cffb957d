// Guards the binary that a source was extracted from against being assembled over.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

// Whether the file is a binary with some of these kernels and others too, which replacing it would lose.
bool would_lose_kernels(const std::string& path, const std::vector<std::string>& kernels);

}  // namespace warpsmith
