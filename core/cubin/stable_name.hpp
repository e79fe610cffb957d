// nvcc makes up a part of the names of static and anonymous things from the path of their file.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

// The name without those parts. The checksums of `.origin` depend on it.
std::string stable_name(std::string_view symbol);

}  // namespace warpsmith
