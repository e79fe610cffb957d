// Where the lanes of a warp point, and the words of its stack that it keeps track of.
#pragma once

#include "core/values/lane_pattern.hpp"
#include "core/values/warp.hpp"

namespace warpsmith {

// Shared and local addresses have no more bits. Above them lies the block's rank in its cluster.
constexpr uint64_t window_mask = 0xffffff;

// Returns the lanes whose address is known.
LaneMask find_addresses(const Address& address, const Warp& warp, LanePattern& pattern);
void enter_window(LanePattern& pattern);
MemorySpace space_at(uint64_t generic);
// The slot of one word of a stack access, if all lanes name the same whole word.
std::optional<Location> common_slot(Warp& warp, const LanePattern& pattern, LaneMask known, uint32_t word);
void store_on_stack(const Operation& operation, Warp& warp, const LanePattern& pattern, LaneMask known);

}  // namespace warpsmith
