// A table whose keys are as good as random. A lookup touches one place in memory, which is what it costs.
#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith::sync {

// A key of digests needs no more mixing than this.
constexpr Digest extended(Digest key, Digest part) { return (key + part) * 0xd6e8feb86659fd93; }

template <class T>
class DigestMap {
 public:
  explicit DigestMap(size_t expected = 0)
      : entries_(std::bit_ceil(2 * expected + 64)), shift_(std::countl_zero(uint64_t{entries_.size()}) + 1) {}

  void clear() { *this = DigestMap(); }
  size_t size() const { return size_; }
  // The result lasts until the next insertion.
  T* find(Digest key) {
    Entry& entry = place_of(key | 1);
    return entry.key == 0 ? nullptr : &entry.value;
  }
  // For a key that it does not have.
  T& insert(Digest key, const T& value) {
    if (2 * ++size_ > entries_.size()) grow();
    return (place_of(key | 1) = {key | 1, value}).value;
  }

 private:
  struct Entry {
    Digest key = 0;
    T value;
  };

  Entry& place_of(Digest key) {
    size_t at = key >> shift_;
    while (entries_[at].key != key && entries_[at].key != 0) at = (at + 1) & (UINT64_MAX >> shift_);
    return entries_[at];
  }
  void grow() {
    --shift_;
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.key != 0) place_of(entry.key) = entry;
    }
  }

  std::vector<Entry> entries_;
  int shift_;
  size_t size_ = 0;
};

}  // namespace warpsmith::sync
