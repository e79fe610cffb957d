#include "core/analysis/locations.hpp"

namespace warpsmith {

Register register_at(Location location) {
  if (location < first_predicate_location) {
    return {static_cast<RegisterFile>(location / first_uniform_location), static_cast<uint8_t>(location)};
  }
  const Location rest = location - first_predicate_location;
  return {static_cast<RegisterFile>(2 + rest / 8), static_cast<uint8_t>(rest % 8)};
}

std::string location_name(const Kernel& kernel, Location location) {
  if (!is_variable(location)) return register_at(location).name();
  return std::string(kernel.variables[location - first_variable_location].name.view());
}

bool LocationSet::insert_all(const LocationSet& other) {
  uint64_t added = 0;
  for (size_t word = 0; word < words_.size(); ++word) {
    added |= other.words_[word] & ~words_[word];
    words_[word] |= other.words_[word];
  }
  return added != 0;
}

void LocationSet::keep_only(const LocationSet& other) {
  for (size_t word = 0; word < words_.size(); ++word) words_[word] &= other.words_[word];
}

int LocationSet::count_general() const {
  int count = 0;
  for (size_t word = 0; word < words_.size(); ++word) {
    if (is_general(static_cast<Location>(word * 64))) count += std::popcount(words_[word]);
  }
  return count;
}

AccessTable::AccessTable(const Kernel& kernel) {
  items_.reserve(4 * kernel.instructions.size());
  starts_.reserve(kernel.instructions.size() + 1);
  starts_.push_back(0);
  for (const Instruction& instruction : kernel.instructions) {
    const Accesses own = accesses(instruction);
    items_.insert(items_.end(), own.begin(), own.end());
    starts_.push_back(static_cast<uint32_t>(items_.size()));
  }
}

}  // namespace warpsmith
