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
// The same for the counter of warpgroup MMAs.
constexpr int mma_counter_latency = 3;
// The least that a variable latency takes. Measured on Hopper, where they hold under a false guard too.
constexpr int quickest_result = 13, quickest_read = 8, quickest_arithmetic = 4;
// From any arithmetic or branch to a USETMAXREG, as ptxas leaves it.
constexpr uint8_t cycles_before_resize = 9;
// What a scheduler counts for a taken branch on any chip, whatever its stall.
constexpr int quickest_jump = 5;

std::string_view origin_name(Origin origin);
Origin origin_named(std::string_view name);

}  // namespace warpsmith
