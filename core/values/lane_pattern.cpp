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

LaneMask lanes_from(int first, int count) { return static_cast<LaneMask>(low_ones(count) << first); }

// The lanes whose bytes fill the banks once.
int group_size(const LanePattern& pattern) {
  return static_cast<int>(shared_banks * bank_bytes / std::max(pattern.bytes, bank_bytes));
}

// The most words that those lanes want of one bank. Wide accesses are aligned, so two of them meet in all
// their banks or in none.
int passes(const LanePattern& pattern, LaneMask lanes, bool merges) {
  const auto words =
      sorted_units(pattern, pattern.lanes & lanes, std::countr_zero(std::max(pattern.bytes, bank_bytes)));
  std::array<uint8_t, shared_banks> depth{};
  int most = 0;
  for (size_t at = 0; at < words.size(); ++at) {
    if (at == 0 || !merges || words[at] != words[at - 1])
      most = std::max<int>(most, ++depth[words[at] & (group_size(pattern) - 1)]);
  }
  return most;
}

// A wide load serves two groups as one if half their lanes are idle, or share the address of the lane 1 or 2
// away.
bool loads_as_one(const LanePattern& pattern, LaneMask lanes) {
  return std::ranges::any_of(std::array{1, 2}, [&](int distance) {
    int own = 0;
    for_each_lane(pattern.lanes & lanes, [&](int lane) {
      const int other = lane ^ distance;
      own += other < lane && (pattern.lanes >> other & 1) != 0 &&
                     pattern.addresses[lane] == pattern.addresses[other]
                 ? 0
                 : 1;
    });
    return own <= group_size(pattern);
  });
}

PatternCost with_ideal(int units, int lanes, uint32_t bytes, uint32_t unit_bytes) {
  return {units, std::min(units, static_cast<int>((lanes * bytes + unit_bytes - 1) / unit_bytes))};
}

PatternCost in_passes(int units, const LanePattern& pattern) {
  return with_ideal(units, std::popcount(pattern.lanes), std::max(pattern.bytes, bank_bytes),
                    shared_banks * bank_bytes);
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

PatternCost shared_cost(const LanePattern& pattern, const MemoryOperation& memory) {
  const int group = group_size(pattern);
  const bool wide_load = memory.effect == Effect::load && memory.matrices == 0 && group < warp_size;
  int units = 0;
  for (int first = 0, size = 0; first < warp_size; first += size) {
    size = wide_load && first % (2 * group) == 0 && loads_as_one(pattern, lanes_from(first, 2 * group))
               ? 2 * group
               : group;
    units += passes(pattern, lanes_from(first, size), memory.effect != Effect::atomic);
  }
  return in_passes(units, pattern);
}

PatternCost cached_copy_cost(const LanePattern& to, const LanePattern& from) {
  int units = 0;
  for (int first = 0; first < warp_size; first += group_size(to)) {
    const LaneMask lanes = lanes_from(first, group_size(to));
    units += std::max(passes(to, lanes, false), passes(from, lanes, false));
  }
  return in_passes(units, to);
}

// A sector arrives as one only if it fills one aligned 32 bytes. A pass moves pieces from one line to one
// line, all by the same shift or all by the same swizzle.
BypassCost bypassing_copy_cost(const LanePattern& to, const LanePattern& from) {
  SmallList<std::pair<uint64_t, uint64_t>, warp_size> pieces;  // of 16 bytes: where to, and where from
  for_each_lane(from.lanes,
                [&](int lane) { pieces.push_back({to.addresses[lane] / 16, from.addresses[lane] / 16}); });
  std::ranges::sort(pieces);
  SmallList<std::array<uint64_t, 4>, warp_size> moves;  // the two lines, the swizzle and the shift
  int lanes = 0, sectors = 0;
  for (size_t at = 0; at < pieces.size(); ++at) {
    const auto [target, source] = pieces[at];
    if (at > 0 && pieces[at - 1].first == target) continue;
    ++lanes;
    sectors += at > 0 && pieces[at - 1] == std::pair(target ^ 1, source ^ 1) ? 0 : 1;
    moves.push_back({target / 8, source / 8, (target ^ source) % 8, (target - source) % 8});
  }
  std::ranges::sort(moves);
  int units = 0;
  for (size_t first = 0, end = 0; first < moves.size(); first = end) {
    unsigned swizzles = 0, shifts = 0;
    for (; end < moves.size() && moves[end][0] == moves[first][0] && moves[end][1] == moves[first][1];
         ++end) {
      swizzles |= 1U << moves[end][2];
      shifts |= 1U << moves[end][3];
    }
    // An odd shift splits each sector.
    units += std::min(std::popcount(swizzles),
                      std::has_single_bit(shifts) ? 1 + static_cast<int>(moves[first][3] % 2) : 8);
  }
  return {with_ideal(units, lanes, 16, line_bytes), with_ideal(sectors, lanes, 16, sector_bytes)};
}

Sectors sectors_of(const LanePattern& pattern) {
  Sectors sectors;
  for (const uint64_t sector : sorted_units(pattern, pattern.lanes, std::countr_zero(sector_bytes))) {
    if (sectors.empty() || sectors.back() != sector) sectors.push_back(sector);
  }
  return sectors;
}

PatternCost global_cost(const LanePattern& pattern, const Sectors& sectors) {
  return with_ideal(static_cast<int>(sectors.size()), std::popcount(pattern.lanes), pattern.bytes,
                    sector_bytes);
}

}  // namespace warpsmith
