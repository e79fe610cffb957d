#include "core/analysis/hazards/pending.hpp"

#include <algorithm>
#include <unordered_map>

namespace warpsmith {
namespace {

constexpr auto shape_of = [](const Pending& entry) { return entry.shape(); };

// A stable sort by shape, where the first `sorted` are in order. The library's takes memory even for a few.
void sort_tail(std::vector<Pending>& entries, size_t sorted) {
  constexpr size_t few = 8;
  const auto tail = entries.begin() + static_cast<ptrdiff_t>(sorted);
  if (entries.size() - sorted > few) {
    std::ranges::stable_sort(tail, entries.end(), {}, shape_of);
    std::ranges::inplace_merge(entries, tail, {}, shape_of);
    return;
  }
  for (auto next = tail; next != entries.end(); ++next) {
    const Pending entry = *next;
    auto place = next;
    for (; place != entries.begin() && entry.shape() < place[-1].shape(); --place) *place = place[-1];
    *place = entry;
  }
}

}  // namespace

bool Pending::absorb(const Pending& other) {
  const Conditions before = implied;
  implied.keep_only(other.implied);
  bool changed = implied != before;
  if (std::memcmp(floor.data(), other.floor.data(), sizeof floor) == 0) return changed;
  for (int counter = 0; counter < counter_count; ++counter) {
    changed |= other.floor[counter] < floor[counter];
    floor[counter] = std::min(floor[counter], other.floor[counter]);
  }
  return changed;
}

void thin_out(std::vector<Pending>& entries, int producers) {
  struct Kept {
    int count = 0;
    size_t oldest = 0;
  };
  std::unordered_map<uint64_t, Kept> by_shape;
  size_t first = entries.size();
  for (size_t at = entries.size(); at-- > 0;) {
    Kept& kept = by_shape[entries[at].shape()];
    if (kept.count++ < producers)
      entries[kept.oldest = --first] = entries[at];
    else
      entries[kept.oldest].absorb(entries[at]);
  }
  entries.erase(entries.begin(), entries.begin() + first);
}

void keep_latest(std::vector<Pending>& entries, uint32_t end) {
  constexpr size_t kept = 64;
  if (entries.size() <= 2 * kept) return;
  // Those from further down have come round a loop, and are the oldest.
  const auto age = [end](const Pending& entry) { return end - 1 - entry.producer; };
  std::vector<uint32_t> ages(entries.size());
  std::ranges::transform(entries, ages.begin(), age);
  std::ranges::nth_element(ages, ages.begin() + kept);
  std::erase_if(entries, [&](const Pending& entry) { return age(entry) > ages[kept]; });
}

bool merge_pending(std::vector<Pending>& entries, std::vector<Pending>& added, int producers) {
  // Most of them were pending before their block, and are still in order.
  sort_tail(added, std::ranges::is_sorted_until(added, {}, shape_of) - added.begin());
  if (entries.empty() && added.size() <= static_cast<size_t>(producers)) {
    entries = added;
    return !added.empty();
  }
  if (entries.empty() && std::ranges::adjacent_find(added, {}, shape_of) == added.end()) {
    entries = added;
    return true;
  }
  if (entries.empty()) entries.reserve(added.size());
  const size_t old_size = entries.size();
  bool changed = false;
  size_t run = 0;               // where the old entries of this shape start
  size_t fresh_run = old_size;  // and the new ones
  for (const Pending& entry : added) {
    const uint64_t shape = entry.shape();
    while (run < old_size && entries[run].shape() < shape) ++run;
    while (fresh_run < entries.size() && entries[fresh_run].shape() < shape) ++fresh_run;
    Pending* same = nullptr;
    int alike = 0;
    const auto look = [&](size_t from, size_t to) {
      for (size_t i = from; i < to && entries[i].shape() == shape; ++i, ++alike) {
        if (same == nullptr || same->producer != entry.producer) same = &entries[i];
      }
    };
    look(run, old_size);
    look(fresh_run, entries.size());
    if (same == nullptr || (same->producer != entry.producer && alike < producers)) {
      entries.push_back(entry);
      changed = true;
      continue;
    }
    changed |= same->absorb(entry);
  }
  sort_tail(entries, old_size);
  return changed;
}

}  // namespace warpsmith
