#include "core/analysis/hazards/pending.hpp"

#include <algorithm>

namespace warpsmith {

bool PendingSet::merge(std::vector<Pending>& added, int producers) {
  std::ranges::sort(added, {}, &Pending::shape);
  if (entries_.empty() && added.size() <= static_cast<size_t>(producers)) {
    entries_ = added;
    return !added.empty();
  }
  const size_t old_size = entries_.size();
  bool changed = false;
  size_t run = 0;               // where the old entries of this shape start
  size_t fresh_run = old_size;  // and the new ones
  for (const Pending& entry : added) {
    const uint64_t shape = entry.shape();
    while (run < old_size && entries_[run].shape() < shape) ++run;
    while (fresh_run < entries_.size() && entries_[fresh_run].shape() < shape) ++fresh_run;
    Pending* same = nullptr;
    int alike = 0;
    const auto look = [&](size_t from, size_t to) {
      for (size_t i = from; i < to && entries_[i].shape() == shape; ++i, ++alike) {
        if (same == nullptr || same->producer != entry.producer) same = &entries_[i];
      }
    };
    look(run, old_size);
    look(fresh_run, entries_.size());
    if (same == nullptr || (same->producer != entry.producer && alike < producers)) {
      entries_.push_back(entry);
      changed = true;
      continue;
    }
    const Conditions before = same->implied;
    same->implied.keep_only(entry.implied);
    changed |= same->implied != before;
    for (int counter = 0; counter < Pending::counter_count; ++counter) {
      changed |= entry.floor[counter] < same->floor[counter];
      same->floor[counter] = std::min(same->floor[counter], entry.floor[counter]);
    }
  }
  std::ranges::inplace_merge(entries_, entries_.begin() + old_size, {}, &Pending::shape);
  return changed;
}

}  // namespace warpsmith
