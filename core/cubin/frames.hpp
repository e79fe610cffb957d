// The unwinding rules in `.debug_frame`, as far as they hold code addresses.
#pragma once

#include "core/cubin/debug_tables.hpp"

namespace warpsmith {

// A function's start lies `word` bytes before `size_place`. Steps count their offsets from that start.
std::vector<Frame> read_frames(std::string_view section, size_t word);
// Makes the step advance by `distance` bytes, or by as many of them as it has room for, and returns how many.
uint32_t store_step(std::string& section, const Frame& frame, const FrameStep& step, uint32_t distance);

}  // namespace warpsmith
