// Where the lanes of a warp point, and the words of its stack that it keeps track of.
#pragma once

#include "core/values/lane_pattern.hpp"
#include "core/values/warp.hpp"

namespace warpsmith {

// Shared and local addresses have no more bits. Above them lies the block's rank in its cluster.
constexpr uint64_t window_mask = 0xffffff;

// It lasts until the warp changes.
class LaneAddresses {
 public:
  LaneAddresses(const Address& address, const Warp& warp);

  uint64_t operator[](int lane) const {
    return (uint64_t{high_->words[lane]} << 32 | low_->words[lane]) * scale_ + offset_;
  }
  uint64_t first_of(LaneMask lanes) const { return (*this)[std::countr_zero(lanes)]; }
  LaneMask known() const { return known_; }
  // Those of the lanes that may differ: all, or only the first.
  LaneMask distinct(LaneMask lanes) const { return low_->uniform && high_->uniform ? lanes & -lanes : lanes; }
  // The least and the greatest within the window.
  std::pair<uint32_t, uint32_t> bounds(LaneMask lanes) const;

 private:
  const Lanes *low_, *high_;
  uint64_t scale_, offset_;
  LaneMask known_;
};

// Returns the lanes whose address is known.
LaneMask find_addresses(const Address& address, const Warp& warp, LanePattern& pattern);
void enter_window(LanePattern& pattern);
MemorySpace space_at(uint64_t generic);
// The slot of one word of a stack access, if all lanes name the same whole word.
std::optional<Location> common_slot(Warp& warp, const LanePattern& pattern, LaneMask known, uint32_t word);
void store_on_stack(const Operation& operation, Warp& warp, const LanePattern& pattern, LaneMask known);

}  // namespace warpsmith
