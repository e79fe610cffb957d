#include "core/analysis/locations.hpp"

#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/program/fetch_ahead.hpp"

namespace warpsmith {

std::string location_name(const Kernel& kernel, Location location) {
  if (!is_variable(location)) return register_at(location).name();
  return std::string(kernel.variables[location - first_variable_location].name.view());
}

size_t LocationSet::place_of(uint32_t number) const {
  if (sparse_.empty() || sparse_.back().number < number) return sparse_.size();
  // Unlike std::lower_bound, it has no branch to mispredict.
  size_t first = 0;
  for (size_t count = sparse_.size(); count > 1; count -= count / 2)
    first += sparse_[first + count / 2 - 1].number < number ? count / 2 : 0;
  return first;
}

uint64_t LocationSet::sparse_bits(uint32_t number) const {
  const size_t at = place_of(number);
  return at < sparse_.size() && sparse_[at].number == number ? sparse_[at].bits : 0;
}

uint64_t& LocationSet::find_or_add(uint32_t number) {
  const auto word = sparse_.begin() + place_of(number);
  return (word != sparse_.end() && word->number == number ? word : sparse_.insert(word, {number}))->bits;
}

void LocationSet::erase_sparse(Location location) {
  const auto word = sparse_.begin() + place_of(location / 64);
  if (word == sparse_.end() || word->number != location / 64) return;
  word->bits &= ~mask(location);
  if (word->bits == 0) sparse_.erase(word);
}

bool LocationSet::insert_all(const LocationSet& other) {
  uint64_t added = 0;
  const auto add = [&](uint64_t& bits, uint64_t more) {
    added |= more & ~bits;
    bits |= more;
  };
  for (size_t word = 0; word < dense_.size(); ++word) add(dense_[word], other.dense_[word]);
  if (other.sparse_.empty()) return added != 0;
  if (sparse_.empty()) {
    sparse_ = other.sparse_;
    return true;
  }
  size_t missing = 0;
  auto own = sparse_.begin();
  for (const SparseWord word : other.sparse_) {
    while (own != sparse_.end() && own->number < word.number) ++own;
    if (own != sparse_.end() && own->number == word.number)
      add(own++->bits, word.bits);
    else
      ++missing;
  }
  if (missing == 0) return added != 0;
  size_t from = sparse_.size();
  sparse_.resize(from + missing);
  for (size_t to = sparse_.size(), at = other.sparse_.size(); to > from;) {
    const SparseWord word = other.sparse_[at - 1];
    const bool is_own = from > 0 && sparse_[from - 1].number >= word.number;
    if (!is_own || sparse_[from - 1].number == word.number) --at;
    sparse_[--to] = is_own ? sparse_[--from] : word;
  }
  return true;
}

void LocationSet::keep_only(const LocationSet& one, const LocationSet& other) {
  for (size_t word = 0; word < dense_.size(); ++word) dense_[word] &= one.dense_[word] | other.dense_[word];
  if (sparse_.empty()) return;
  // Large sets mostly have the same words, so the next one is tried first.
  const auto bits_at = [](const LocationSet& set, size_t& next, uint32_t number) {
    if (next < set.sparse_.size() && set.sparse_[next].number < number) next = set.place_of(number);
    return next < set.sparse_.size() && set.sparse_[next].number == number ? set.sparse_[next++].bits : 0;
  };
  size_t in_one = 0, in_other = 0;
  for (SparseWord& word : sparse_)
    word.bits &= bits_at(one, in_one, word.number) | bits_at(other, in_other, word.number);
  std::erase_if(sparse_, [](SparseWord word) { return word.bits == 0; });
}

int LocationSet::count_general() const {
  int count = 0;
  for (Location word = 0; word < dense_.size(); ++word)
    count += is_general(word * 64) ? std::popcount(dense_[word]) : 0;
  for (const SparseWord word : sparse_) count += std::popcount(word.bits);
  return count;
}

AccessTable::AccessTable(const Kernel& kernel, KernelMemo* memo) {
  // So many items are cleared at a time, and are then still in the cache when they are filled.
  constexpr size_t batch = 256;
  const size_t count = kernel.instructions.size();
  starts_.resize(count + 1);
  AccessRoom room;
  items_.reserve(4 * count + batch);
  if (memo == nullptr) {
    for (uint32_t index = 0; index < count; ++index) {
      fetch_operands_ahead(kernel.instructions, index, count);
      const size_t start = starts_[index];
      if (items_.size() < start + room.size()) items_.resize(start + batch);
      const auto own = put_accesses(kernel.instructions[index],
                                    std::span(items_).subspan(start).first<most_accesses + 1>());
      starts_[index + 1] = start + own.size();
    }
    items_.resize(starts_.back());
    return;
  }
  std::vector<Access>& known = memo->table<TableById<Access>, AccessTable>().values;
  const PerInstruction places(memo, [&](uint32_t index) {
    throw_if_cancelled();
    const auto begin = static_cast<uint32_t>(known.size());
    std::ranges::copy(put_accesses(kernel.instructions[index], room), std::back_inserter(known));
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

AccessTable AccessTable::without(const std::function<bool(const Access&)>& is_left_out) const {
  AccessTable rest;
  rest.starts_.resize(starts_.size());
  for (size_t index = 0; index + 1 < starts_.size(); ++index) {
    for (const Access& access : (*this)[index]) {
      if (!is_left_out(access)) rest.items_.push_back(access);
    }
    rest.starts_[index + 1] = rest.items_.size();
  }
  return rest;
}

std::shared_ptr<const AccessTable> shared_accesses(const Kernel& kernel, KernelMemo* memo) {
  return once_per_revision<const AccessTable>(memo,
                                              [&] { return std::make_shared<AccessTable>(kernel, memo); });
}

}  // namespace warpsmith
