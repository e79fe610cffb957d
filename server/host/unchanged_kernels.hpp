// Which kernels of a source are the very code that a binary has.
#pragma once

#include <set>

#include "server/host/binary_file.hpp"

namespace warpsmith {

// The names of the encoded kernels whose code the binary already holds, byte for byte, under that name.
std::set<std::string> unchanged_kernels(const BinaryFile& binary, const std::vector<const Kernel*>& kernels);

}  // namespace warpsmith
