// What makes short runs quick.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "server/host/block_heap.hpp"
#include "server/host/system.hpp"

namespace warpsmith::test {

TEST_CASE("blocks of random sizes stay apart and aligned, until the heap is full") {
  CHECK(take_block(16) == nullptr);
  open_block_heap();
  if (on_windows) return;
  std::minstd_rand dice(1);
  std::vector<std::span<uint8_t>> blocks;
  const auto mark_of = [](std::span<uint8_t> block) { return static_cast<uint8_t>(block.size()); };
  const auto give_back = [&](size_t at) {
    std::swap(blocks[at], blocks.back());
    CHECK(std::ranges::count(blocks.back(), mark_of(blocks.back())) == std::ssize(blocks.back()));
    CHECK(give_block_back(blocks.back().data()));
    blocks.pop_back();
  };
  for (int round = 0; round < 2000; ++round) {
    const size_t size = 1 + dice() % (size_t{2} << dice() % 14);
    const std::span block(static_cast<uint8_t*>(take_block(size)), size);
    REQUIRE(block.data() != nullptr);
    CHECK(reinterpret_cast<uintptr_t>(block.data()) % alignof(std::max_align_t) == 0);
    std::ranges::fill(blocks.emplace_back(block), mark_of(block));
    if (dice() % 3 == 0) give_back(dice() % blocks.size());
  }
  while (!blocks.empty()) give_back(0);

  void* of_worker = nullptr;
  std::jthread([&] { give_block_back(of_worker = take_block(100'000)); }).join();
  CHECK(take_block(100'000) == of_worker);

  constexpr size_t large = size_t{4} << 20;
  void* last = nullptr;
  while (void* block = take_block(large)) last = block;
  CHECK(give_block_back(last));
  CHECK(take_block(large) == last);
  for (size_t bytes = 0; bytes < 2 * large; bytes += 4096) REQUIRE(take_block(4096) != nullptr);
  CHECK(take_block(SIZE_MAX) == nullptr);
  CHECK_FALSE(give_block_back(&dice));
  CHECK_FALSE(give_block_back(nullptr));
}

TEST_CASE("help is over when it is dropped, and its threads serve again") {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  constexpr size_t rounds = 200;
  for (size_t round = 0; round < rounds; ++round) {
    std::atomic<int> begun = 0, ended = 0;
    {
      const auto work = [&] {
        ++begun;
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
        if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        ++ended;
      };
      const Help help(work, 2);
      while (round % 2 == 0 && begun == 0) std::this_thread::yield();
    }
    REQUIRE(ended == begun);
    REQUIRE(begun <= 2);
  }
  CHECK_FALSE(threads.contains(std::this_thread::get_id()));
  CHECK(threads.size() < rounds / 10);
}

TEST_CASE("a thread that pauses leaves its core to another helper") {
  std::atomic<bool> inner_came = false;
  const auto ask_again = [&] {
    const Help inner([&] { inner_came = true; }, 1);
    const Help::Pause pause;
    while (!inner_came) std::this_thread::yield();
  };
  const Help outer(ask_again, 1);
  while (!inner_came) std::this_thread::yield();
  CHECK(inner_came);
}

TEST_CASE("the largest item starts first, and results and failures still come in order") {
  std::vector<size_t> started, delivered;
  const auto produce = [&](size_t item) -> std::function<void()> {
    started.push_back(item);
    if (item >= 2) throw Error(std::to_string(item));
    return [&delivered, item] { delivered.push_back(item); };
  };
  CHECK_THROWS_WITH(run_largest_first(std::vector<size_t>{1, 7, 3, 9}, produce, 1), "2");
  CHECK(started == std::vector<size_t>{3, 1, 2, 0});
  CHECK(delivered == std::vector<size_t>{0, 1});
}

}  // namespace warpsmith::test
