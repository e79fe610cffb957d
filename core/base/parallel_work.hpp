// Work on all cores, with results in a fixed order.
#pragma once

#include <cstdint>
#include <functional>

namespace warpsmith {

// Does the work on one item, and returns what is to be done with the result.
using Produce = std::function<std::function<void()>(size_t item)>;

// Runs produce(0), produce(1)… on several threads, and what each returns one at a time and in that order.
// Only a few results wait at a time. The first failure in that order is thrown.
void run_in_order(size_t count, const Produce& produce, size_t most_threads = SIZE_MAX);

}  // namespace warpsmith
