#include "core/analysis/locations.hpp"

#include "core/analysis/kernel_memo.hpp"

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

AccessTable::AccessTable(const Kernel& kernel, KernelMemo* memo) {
  const size_t count = kernel.instructions.size();
  items_.reserve(4 * count);
  starts_.resize(count + 1);
  const auto add = [&](std::vector<Access>& items, uint32_t index) {
    const Accesses own = accesses(kernel.instructions[index]);
    items.insert(items.end(), own.begin(), own.end());
  };
  if (memo == nullptr) {
    for (uint32_t index = 0; index < count; ++index) {
      add(items_, index);
      starts_[index + 1] = items_.size();
    }
    return;
  }
  std::vector<Access>& known = memo->table<TableById<Access>, AccessTable>().values;
  const PerInstruction places(memo, [&](uint32_t index) {
    const auto begin = static_cast<uint32_t>(known.size());
    add(known, index);
    return Range{begin, static_cast<uint32_t>(known.size())};
  });
  // Neighbours mostly lie side by side there too, and are copied together.
  Range run;
  const auto copy_run = [&] {
    items_.insert(items_.end(), known.begin() + run.begin, known.begin() + run.end);
  };
  for (uint32_t index = 0; index < count; ++index) {
    const Range own = places[index];
    if (own.begin != run.end) {
      copy_run();
      run.begin = own.begin;
    }
    run.end = own.end;
    starts_[index + 1] = starts_[index] + own.size();
  }
  copy_run();
}

}  // namespace warpsmith
