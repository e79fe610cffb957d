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

size_t LocationSet::place_of(uint32_t number) const {
  return std::ranges::lower_bound(named_, number, {}, [](NamedWord word) { return word.number; }) -
         named_.begin();
}

uint64_t LocationSet::named_bits(uint32_t number) const {
  const size_t at = place_of(number);
  return at < named_.size() && named_[at].number == number ? named_[at].bits : 0;
}

void LocationSet::insert_named(Location location) {
  auto word = named_.begin() + place_of(location / 64);
  if (word == named_.end() || word->number != location / 64) word = named_.insert(word, {location / 64});
  word->bits |= mask(location);
}

void LocationSet::erase_named(Location location) {
  const auto word = named_.begin() + place_of(location / 64);
  if (word == named_.end() || word->number != location / 64) return;
  word->bits &= ~mask(location);
  if (word->bits == 0) named_.erase(word);
}

bool LocationSet::insert_all(const LocationSet& other) {
  uint64_t added = 0;
  const auto add = [&](uint64_t& bits, uint64_t more) {
    added |= more & ~bits;
    bits |= more;
  };
  for (size_t word = 0; word < numbered_.size(); ++word) add(numbered_[word], other.numbered_[word]);
  const size_t known = named_.size();
  size_t at = 0;
  for (const NamedWord word : other.named_) {
    while (at < known && named_[at].number < word.number) ++at;
    const bool is_known = at < known && named_[at].number == word.number;
    add((is_known ? named_[at] : named_.emplace_back(NamedWord{word.number})).bits, word.bits);
  }
  std::ranges::inplace_merge(named_, named_.begin() + known, {}, &NamedWord::number);
  return added != 0;
}

void LocationSet::keep_only(const LocationSet& other) {
  for (size_t word = 0; word < numbered_.size(); ++word) numbered_[word] &= other.numbered_[word];
  for (NamedWord& word : named_) word.bits &= other.named_bits(word.number);
  std::erase_if(named_, [](NamedWord word) { return word.bits == 0; });
}

int LocationSet::count_general() const {
  int count = 0;
  for (size_t word = 0; word < first_uniform_location / 64; ++word) count += std::popcount(numbered_[word]);
  for (const NamedWord word : named_) count += std::popcount(word.bits);
  return count;
}

AccessTable::AccessTable(const Kernel& kernel, KernelMemo* memo) {
  const size_t count = kernel.instructions.size();
  items_.reserve(4 * count);
  starts_.resize(count + 1);
  if (memo == nullptr) {
    for (uint32_t index = 0; index < count; ++index) {
      append_accesses(kernel.instructions[index], items_);
      starts_[index + 1] = items_.size();
    }
    return;
  }
  std::vector<Access>& known = memo->table<TableById<Access>, AccessTable>().values;
  const PerInstruction places(memo, [&](uint32_t index) {
    const auto begin = static_cast<uint32_t>(known.size());
    append_accesses(kernel.instructions[index], known);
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
