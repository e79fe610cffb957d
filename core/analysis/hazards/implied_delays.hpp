// Closer looks at an apparent hazard inside one block. Hand-written code relies on these; the scheduler does
// not.
#pragma once

#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

// The least cycles from `first` to `second`, counting that a wait for something issued in between lasts as
// long as the quickest variable latency.
int distance_with_waits(const Steps& steps, uint32_t first, uint32_t second);
// The same, also counting waits for what was issued just before `first`. That holds unless the warp was held
// up in between.
int likely_distance(const Steps& steps, uint32_t first, uint32_t second);

}  // namespace warpsmith
