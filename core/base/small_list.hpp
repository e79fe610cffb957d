// A list with a fixed capacity and no heap, for the few parts of one instruction.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>

namespace warpsmith {

template <class T, size_t Capacity>
class SmallList {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == Capacity; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }
  void clear() { size_ = 0; }
  // The new items are whatever lies there.
  void resize(size_t size) { size_ = static_cast<uint8_t>(size); }

  // Callers that take their items from input check full() first.
  T& push_back(const T& item) {
    assert(!full());
    return items_[size_++] = item;
  }
  void insert(size_t index, const T& item) {
    push_back(item);
    std::rotate(begin() + index, end() - 1, end());
  }
  void erase(size_t index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

  friend bool operator==(const SmallList& a, const SmallList& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  uint8_t size_ = 0;  // first, where it shares a cache line with the items that are in use
  std::array<T, Capacity> items_{};
};

}  // namespace warpsmith
