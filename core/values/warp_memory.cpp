#include "core/values/warp_memory.hpp"

namespace warpsmith {

LaneAddresses::LaneAddresses(const Address& address, const Warp& warp) : scale_(address.scale) {
  static const Lanes zeros = Lanes::of(0);
  const auto word = [&](const Input& source, Location number) {
    return source.kind == Input::Kind::reg && (number == 0 || source.pair) ? &warp[source.value + number]
                                                                           : &zeros;
  };
  low_ = word(address.base, 0);
  high_ = word(address.base, 1);
  const Lanes *uniform_low = word(address.uniform, 0), *uniform_high = word(address.uniform, 1);
  offset_ = (uint64_t{uniform_high->words[0]} << 32 | uniform_low->words[0]) + address.offset;
  known_ = low_->known & high_->known & uniform_low->known & uniform_high->known;
}

std::pair<uint32_t, uint32_t> LaneAddresses::bounds(LaneMask lanes) const {
  // As signed numbers, which a CPU compares several at a time.
  constexpr auto last = static_cast<int32_t>(window_mask);
  const auto offset = static_cast<uint32_t>(offset_);
  const auto over = [&](uint32_t scale, auto is_left_out) {
    int32_t least = last, most = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto own = static_cast<int32_t>((low_->words[lane] * scale + offset) & last);
      const int32_t left_out = -static_cast<int32_t>(is_left_out(lane)) & last;
      least = std::min(least, own | left_out);
      most = std::max(most, own & ~left_out);
    }
    return std::pair<uint32_t, uint32_t>(least, most);
  };
  if (scale_ == 1 && lanes == all_lanes) return over(1, [](int) { return false; });
  return over(static_cast<uint32_t>(scale_), [&](int lane) { return (lanes & lane_bits[lane]) == 0; });
}

LaneMask find_addresses(const Address& address, const Warp& warp, LanePattern& pattern) {
  const LaneAddresses addresses(address, warp);
  if (addresses.distinct(all_lanes) == 1) {
    pattern.addresses.fill(addresses[0]);
  } else {
    for (int lane = 0; lane < warp_size; ++lane) pattern.addresses[lane] = addresses[lane];
  }
  return addresses.known();
}

void enter_window(LanePattern& pattern) {
  for (uint64_t& address : pattern.addresses) address &= window_mask;
}

MemorySpace space_at(uint64_t generic) {
  const int region = region_of(generic);
  return region == shared_region  ? MemorySpace::shared
         : region == local_region ? MemorySpace::local
                                  : MemorySpace::global;
}

std::optional<Location> common_slot(Warp& warp, const LanePattern& pattern, LaneMask known, uint32_t word) {
  const uint64_t address = pattern.addresses[std::countr_zero(pattern.lanes)];
  bool same = (known & pattern.lanes) == pattern.lanes;
  for_each_lane(pattern.lanes, [&](int lane) { same &= pattern.addresses[lane] == address; });
  return same ? warp.stack_slot(static_cast<uint32_t>(address) + 4 * word) : std::nullopt;
}

void store_on_stack(const Operation& operation, Warp& warp, const LanePattern& pattern, LaneMask known) {
  if ((known & pattern.lanes) != pattern.lanes) return warp.forget_stack();
  for (uint32_t word = 0; word * 4 < pattern.bytes; ++word) {
    Lanes value = Lanes::of(0, !operation.sources.empty());
    if (!operation.sources.empty() && operation.sources[0].kind == Input::Kind::reg)
      value = warp[static_cast<Location>(operation.sources[0].value) + word];
    if (pattern.bytes < 4 || operation.memory->effect == Effect::atomic) value.known = 0;
    if (const auto slot = common_slot(warp, pattern, known, word)) {
      warp.write(*slot, value, pattern.lanes);
      continue;
    }
    for_each_lane(pattern.lanes, [&](int lane) {
      if (const auto own = warp.stack_slot(static_cast<uint32_t>(pattern.addresses[lane]) + 4 * word))
        warp.write(*own, value, 1U << lane);
    });
  }
}

}  // namespace warpsmith
