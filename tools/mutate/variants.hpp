// Whole kernels changed as far as the model allows, for the differential test.
#pragma once

#include "tools/mutate/mutants.hpp"

namespace warpsmith {

// Shorter stalls and dropped waits on data paths, each taken if the checker accepts it on top of those
// before. The seed chooses their order, and which kinds come first.
std::vector<Mutant> weaken_until_refused(Kernel kernel, unsigned seed);

// Random orders that the scheduler's dependences allow, each for a run of neighbouring instructions.
std::vector<std::vector<uint32_t>> random_orders(Kernel kernel, unsigned seed);

}  // namespace warpsmith
