// Kernels and device functions.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

// Whether it is called rather than launched, so that its registers and constants are its caller's.
inline bool is_function(const Kernel& kernel) {
  return std::ranges::any_of(kernel.directives, [](const Directive& own) { return own.name == "function"; });
}

}  // namespace warpsmith
