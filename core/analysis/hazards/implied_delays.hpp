// The time that passes for certain although no stall asks for it: on a busy unit, in a wait, on yielding and
// on a jump. Hand-written code relies on it; the scheduler does not.
#pragma once

#include <functional>

#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

// An instruction on some path from another.
struct Successor {
  uint32_t index = 0;
  uint32_t previous = 0;  // on that path
  int stalls = 0;         // the sum of the stall counts from the other up to it
};

enum class Delays : uint8_t { stalls_only, implied, saturated };

// Calls `visit` for each instruction that can issue less than `cycles` after `first`, once for each such
// path. A path ends where `visit` returns false. Returns false if there were too many paths to follow.
bool visit_within(const Steps& steps, uint32_t first, int cycles, Delays delays,
                  const std::function<bool(const Successor&)>& visit);
// Whether `second` issues at least `cycles` after `first` on every path.
bool is_delayed(const Steps& steps, uint32_t first, uint32_t second, int cycles);

// The least cycles between two instructions of one block.
int least_distance(const Steps& steps, uint32_t first, uint32_t second);
// Two greater distances, which hold only while nothing holds the warp up: with the waits for what was issued
// just before `first`, and with IMAD.WIDE keeping the multiplier busy all the time.
int distance_after_waits(const Steps& steps, uint32_t first, uint32_t second);
int distance_when_saturated(const Steps& steps, uint32_t first, uint32_t second);

}  // namespace warpsmith
