#include "core/values/lane_pattern.hpp"

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

// The lanes' addresses in units of 2^shift bytes, ascending.
SmallList<uint64_t, warp_size> sorted_units(const LanePattern& pattern, LaneMask lanes, int shift) {
  SmallList<uint64_t, warp_size> units;
  for_each_lane(lanes, [&](int lane) { units.push_back(pattern.addresses[lane] >> shift); });
  if (!std::ranges::is_sorted(units)) std::ranges::sort(units);
  return units;
}

// Whether each lane that takes part has the address of the lane at that distance, if that one does too.
bool pairs_agree(const LanePattern& pattern, int distance) {
  bool agree = true;
  for_each_lane(pattern.lanes, [&](int lane) {
    agree &= (pattern.lanes >> (lane ^ distance) & 1) == 0 ||
             pattern.addresses[lane] == pattern.addresses[lane ^ distance];
  });
  return agree;
}

}  // namespace

std::optional<int64_t> LanePattern::stride() const {
  SmallList<int64_t, warp_size> steps;
  int previous = -1;
  for_each_lane(lanes, [&](int lane) {
    if (previous >= 0) steps.push_back(static_cast<int64_t>(addresses[lane] - addresses[previous]));
    previous = lane;
  });
  if (steps.empty()) return {};
  std::ranges::sort(steps);
  const int64_t middle = steps[steps.size() / 2];
  return 3 * std::ranges::count(steps, middle) >= 2 * std::ssize(steps) ? std::optional(middle)
                                                                        : std::nullopt;
}

int LanePattern::most_on_one_address() const {
  const auto sorted = sorted_units(*this, lanes, 0);
  int most = 0;
  for (size_t at = 0, first = 0; at < sorted.size(); ++at) {
    if (sorted[at] != sorted[first]) first = at;
    most = std::max(most, static_cast<int>(at - first) + 1);
  }
  return most;
}

int bank_group_lanes(const LanePattern& pattern, const MemoryOperation& memory) {
  if (pattern.bytes <= bank_bytes) return warp_size;
  const auto lanes = static_cast<int>(shared_banks * bank_bytes / pattern.bytes);
  const bool plain_load =
      memory.effect == Effect::load && memory.matrices == 0 && memory.addresses.size() == 1;
  return plain_load && (pairs_agree(pattern, 1) || pairs_agree(pattern, 2)) ? 2 * lanes : lanes;
}

PatternCost shared_cost(const LanePattern& pattern, const MemoryOperation& memory) {
  const int group = bank_group_lanes(pattern, memory);
  // Wide accesses are aligned, so two of them meet in all their banks or in none.
  const int shift = std::countr_zero(std::max(pattern.bytes, bank_bytes));
  const uint64_t places = shared_banks * bank_bytes >> shift;
  const bool merges = memory.effect != Effect::atomic && memory.addresses.size() == 1;
  PatternCost cost;
  for (int first = 0; first < warp_size; first += group) {
    const auto words =
        sorted_units(pattern, pattern.lanes & static_cast<LaneMask>(low_ones(group) << first), shift);
    std::array<uint8_t, shared_banks> depth{};
    int most = 0;
    for (size_t at = 0; at < words.size(); ++at) {
      if (at == 0 || !merges || words[at] != words[at - 1])
        most = std::max<int>(most, ++depth[words[at] % places]);
    }
    cost.units += most;
    cost.ideal += words.empty() ? 0 : 1;
  }
  return cost;
}

Sectors sectors_of(const LanePattern& pattern) {
  Sectors sectors;
  for (const uint64_t sector : sorted_units(pattern, pattern.lanes, std::countr_zero(sector_bytes))) {
    if (sectors.empty() || sectors.back() != sector) sectors.push_back(sector);
  }
  return sectors;
}

PatternCost global_cost(const LanePattern& pattern, const Sectors& sectors) {
  const auto units = static_cast<int>(sectors.size());
  const auto dense =
      static_cast<int>((std::popcount(pattern.lanes) * pattern.bytes + sector_bytes - 1) / sector_bytes);
  return {units, std::min(units, dense)};
}

}  // namespace warpsmith
