// Copying a long kernel takes tens of milliseconds, so it can be cancelled.
#pragma once

#include "core/program/kernel.hpp"

namespace warpsmith {

Kernel copy_of(const Kernel& kernel);

}  // namespace warpsmith
