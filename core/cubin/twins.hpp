// Libraries hold many kernels that differ in nothing but their names.
#pragma once

#include <span>

#include "core/cubin/cubin.hpp"

namespace warpsmith {

// Sorts those of Cubin::kernels() into groups whose members Lift::analysis gives alike, but for the name.
// The groups and their members keep the order that they had.
std::vector<std::vector<size_t>> group_twins(const Cubin& cubin, std::span<const size_t> kernels);

}  // namespace warpsmith
