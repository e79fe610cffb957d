// Numbers keys in the order in which they come, so that what belongs to them can lie in plain vectors.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace warpsmith {

template <class Key, class Hash = std::hash<Key>>
class Numbering {
 public:
  const std::vector<Key>& keys() const { return keys_; }
  uint32_t size() const { return keys_.size(); }

  // A new key gets the number that size() had.
  uint32_t number(const Key& key) {
    uint32_t& slot = slots_[place_of(key)];
    if (slot != 0) return slot - 1;
    keys_.push_back(key);
    slot = size();
    if (3 * keys_.size() > slots_.size()) grow();
    return size() - 1;
  }
  std::optional<uint32_t> find(const Key& key) const {
    const uint32_t slot = slots_[place_of(key)];
    return slot == 0 ? std::nullopt : std::optional(slot - 1);
  }

 private:
  size_t place_of(const Key& key) const {
    size_t at = uint64_t{Hash()(key)} * 0x9e3779b97f4a7c15 >> shift_;
    while (slots_[at] != 0 && !(keys_[slots_[at] - 1] == key)) at = (at + 1) & (slots_.size() - 1);
    return at;
  }
  void grow() {
    slots_.assign(4 * slots_.size(), 0);
    shift_ -= 2;
    for (uint32_t at = 0; at < size(); ++at) slots_[place_of(keys_[at])] = at + 1;
  }

  std::vector<Key> keys_;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(64);  // places in `keys_`, from 1
  int shift_ = 58;
};

}  // namespace warpsmith
