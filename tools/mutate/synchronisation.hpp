// Takes the waits and fences of asynchronous kernels out, one at a time.
#pragma once

#include "tools/mutate/mutants.hpp"

namespace warpsmith {

// The `change` of each names its kind. That ends in "not needed" where the order of the code shows that it
// guards no data, or where it returns at once. Neither rests on the rules that are being measured.
std::vector<Mutant> remove_synchronisation(const Kernel& kernel);

}  // namespace warpsmith
