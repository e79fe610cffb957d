// Which generic addresses may lie in shared memory. In most kernels they are all global, and working them out
// would take most of a walk's time.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith::sync {

// By instruction: whether it may read a value that was computed from the place of the shared window.
std::vector<bool> find_window_readers(const SomeOperations& operations);

}  // namespace warpsmith::sync
