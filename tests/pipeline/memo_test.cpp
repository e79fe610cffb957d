#include <doctest/doctest.h>

#include <numeric>
#include <random>
#include <set>

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith::test {
namespace {

using Indexes = std::vector<uint32_t>;

Indexes ids_after(KernelMemo& memo, const Indexes& order) {
  memo.reorder({0, static_cast<uint32_t>(order.size())}, order);
  Indexes ids(order.size());
  for (size_t index = 0; index < ids.size(); ++index) ids[index] = memo.id(index);
  memo.restore(order);
  return ids;
}

TEST_CASE("a line that moves within a block costs the others no id") {
  KernelMemo memo;
  memo.replace({}, 6);
  const Indexes first = ids_after(memo, {5, 4, 3, 2, 1, 0}), second = ids_after(memo, {4, 3, 2, 1, 0, 5});
  CHECK(Indexes(second.begin(), second.end() - 1) == Indexes(first.begin() + 1, first.end()));
  CHECK(second.back() != first.front());
  CHECK(ids_after(memo, {5, 4, 3, 2, 1, 0}) == first);
}

TEST_CASE("two ids stand in the same order through seeded edits, numbers and orders") {
  constexpr uint32_t count = 6;
  std::mt19937 random(1);
  KernelMemo memo;
  memo.replace({}, count);
  Indexes order(count);
  std::iota(order.begin(), order.end(), 0);
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (int round = 0; round < 2000; ++round) {
    const uint32_t line = random() % count;
    if (random() % 16 == 0) memo.replace({line, line + 1}, 1);
    if (random() % 2 == 0) memo.vary(line, 1 + random() % 2);
    std::swap(order[line], order[random() % count]);
    const Indexes ids = ids_after(memo, order);
    for (uint32_t second = 0; second < count; ++second) {
      for (uint32_t first = 0; first < second; ++first) {
        seen.emplace(ids[first], ids[second]);
        REQUIRE(!seen.contains({ids[second], ids[first]}));
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith::test
