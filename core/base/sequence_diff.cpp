// Myers, "An O(ND) Difference Algorithm and Its Variations", 1986.
#include "core/base/sequence_diff.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

constexpr int most_edits = 2000;  // in one stretch

// Row `edits` holds, for each number of deletions among those edits, how far into `before` they can lead, or
// -1.
using Rows = std::vector<std::vector<int>>;

// Where a path stands after its last edit, before the matches that follow.
struct Step {
  int position = -1;
  bool deleted = false;
};

Step last_edit(const Rows& rows, int edits, int deletions) {
  if (edits == 0) return {0};
  const std::vector<int>& above = rows[edits - 1];
  const int by_insertion = deletions < edits ? above[deletions] : -1;
  const int by_deletion = deletions > 0 && above[deletions - 1] >= 0 ? above[deletions - 1] + 1 : -1;
  return {std::max(by_insertion, by_deletion), by_deletion > by_insertion};
}

// Aligns from `start` to the ends, or as far as most_edits reach, and returns where it stopped.
Match align_stretch(std::span<const uint32_t> before, std::span<const uint32_t> after, Match start,
                    std::vector<Match>& out) {
  before = before.subspan(start.before);
  after = after.subspan(start.after);
  const auto width = static_cast<int>(before.size());
  const auto height = static_cast<int>(after.size());
  Rows rows;
  int best_edits = 0;
  int best_deletions = 0;
  int best_progress = -1;
  for (int edits = 0; edits <= most_edits && best_progress < width + height; ++edits) {
    rows.emplace_back(edits + 1, -1);
    for (int deletions = 0; deletions <= edits; ++deletions) {
      int x = last_edit(rows, edits, deletions).position;
      int y = x + edits - 2 * deletions;
      if (x < 0 || x > width || y > height) continue;
      for (; x < width && y < height && before[x] == after[y]; ++x) ++y;
      rows[edits][deletions] = x;
      if (x + y <= best_progress) continue;
      best_progress = x + y;
      best_edits = edits;
      best_deletions = deletions;
    }
  }

  const auto place = [&](int x, int edits, int deletions) {
    return Match{start.before + x, start.after + x + edits - 2 * deletions};
  };
  const auto first = static_cast<ptrdiff_t>(out.size());
  for (int edits = best_edits, deletions = best_deletions; edits >= 0; --edits) {
    const Step step = last_edit(rows, edits, deletions);
    for (int x = rows[edits][deletions]; x-- > step.position;) out.push_back(place(x, edits, deletions));
    deletions -= step.deleted ? 1 : 0;
  }
  std::reverse(out.begin() + first, out.end());
  return place(rows[best_edits][best_deletions], best_edits, best_deletions);
}

}  // namespace

std::vector<Match> align(std::span<const uint32_t> before, std::span<const uint32_t> after) {
  std::vector<Match> matches;
  for (Match at; at.before < before.size() && at.after < after.size();) {
    at = align_stretch(before, after, at, matches);
  }
  return matches;
}

std::vector<uint32_t> longest_rising(std::span<const uint32_t> values) {
  std::vector<uint32_t> ends;  // by length: of the subsequence that ends lowest
  std::vector<uint32_t> previous(values.size());
  const auto value_at = [&](uint32_t place) { return values[place]; };
  for (uint32_t place = 0; place < values.size(); ++place) {
    const bool extends = ends.empty() || values[ends.back()] < values[place];
    const auto end = extends ? ends.insert(ends.end(), place)
                             : std::ranges::lower_bound(ends, values[place], {}, value_at);
    *end = place;
    if (end != ends.begin()) previous[place] = end[-1];
  }
  for (size_t length = ends.size(); length > 1; --length) ends[length - 2] = previous[ends[length - 1]];
  return ends;
}

}  // namespace warpsmith
