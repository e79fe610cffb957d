// Work on all cores, with results in a fixed order.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/base/helper_threads.hpp"

namespace warpsmith {

// Does the work on one item, and returns what is to be done with the result.
using Produce = std::function<std::function<void()>(size_t item)>;

// Runs produce(0), produce(1)… on several threads, and what each returns one at a time and in that order.
// At most `ahead` results for each thread wait at a time. The first failure in that order is thrown. What
// cancels the caller's work cancels this.
void run_in_order(size_t count, const Produce& produce, size_t most_threads = SIZE_MAX, size_t ahead = 2);
// The same for a few items whose results may all wait. The largest start first, so that no thread is left
// alone with one at the end.
void run_largest_first(std::span<const size_t> sizes, const Produce& produce, size_t most_threads);
// The item with so many of all the bytes that another core would stand idle for most of its time, if any.
std::optional<size_t> outlasting_item(std::span<const size_t> sizes);

}  // namespace warpsmith
