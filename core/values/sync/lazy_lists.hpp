// A short list of numbers for each site or channel, worked out when it is first needed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpsmith::sync {

class LazyLists {
 public:
  explicit LazyLists(size_t count) : parts_(count) {}
  void grow(size_t count) { parts_.resize(count); }

  // `append(list)` adds that key's numbers. The result lasts until the next call.
  template <class Append>
  std::span<const uint32_t> get(uint32_t key, Append append) {
    Part& part = parts_[key];
    if (part.begin == 0) {
      part.begin = numbers_.size();
      append(numbers_);
      part.end = numbers_.size();
    }
    return {numbers_.data() + part.begin, numbers_.data() + part.end};
  }

 private:
  struct Part {
    uint32_t begin = 0, end = 0;
  };
  std::vector<Part> parts_;
  std::vector<uint32_t> numbers_{0};  // no list starts at 0
};

}  // namespace warpsmith::sync
