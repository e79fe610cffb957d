// How many registers a kernel's code needs.
#pragma once

#include <span>

#include "core/codec/accesses.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

// The highest general register among the accesses, plus 1; 0 if there is none.
int registers_reached(std::span<const Access> accesses);
// The count that a cubin must record for code whose registers reach that far.
int registers_needed(Arch arch, int reached);
int registers_needed(const Kernel& kernel);

}  // namespace warpsmith
