// A fixed latency, and how well it is known.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpsmith {

enum class Dependence : uint8_t { read_after_write, write_after_write, write_after_read };

enum class Origin : uint8_t {
  assumed,    // from a similar pair
  published,  // reported by others
  mined,      // the smallest distance that NVIDIA's compiler leaves
  measured,   // confirmed on hardware
};

// In cycles from issue to issue: the sum of the stall counts from the first instruction up to the second,
// without the second's own. A latency of 0 allows dual issue; 1 asks only for program order.
struct Latency {
  uint8_t required = 0;  // less is an error
  uint8_t likely = 0;    // less is a warning; above `required` where the evidence is thin
  uint8_t safe = 0;      // what a scheduler leaves; never less than `likely`
  Origin origin = Origin::assumed;
};

// From setting a scoreboard to waiting for it.
constexpr int scoreboard_latency = 2;

std::string_view origin_name(Origin origin);

}  // namespace warpsmith
