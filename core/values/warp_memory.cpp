#include "core/values/warp_memory.hpp"

namespace warpsmith {

LaneMask find_addresses(const Address& address, const Warp& warp, LanePattern& pattern) {
  Lanes unused;
  const Lanes &low = warp.read(address.base, 0, unused), &high = warp.read(address.base, 1, unused);
  const Lanes &uniform_low = warp.read(address.uniform, 0, unused),
              &uniform_high = warp.read(address.uniform, 1, unused);
  const uint64_t offset = (uint64_t{uniform_high.words[0]} << 32 | uniform_low.words[0]) + address.offset;
  const auto of_lane = [&, scale = address.scale](int lane) {
    return (uint64_t{high.words[lane]} << 32 | low.words[lane]) * scale + offset;
  };
  if (low.uniform && high.uniform) {
    pattern.addresses.fill(of_lane(0));
  } else {
    for (int lane = 0; lane < warp_size; ++lane) pattern.addresses[lane] = of_lane(lane);
  }
  return low.known & high.known & uniform_low.known & uniform_high.known;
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
