#include "core/base/parallel_work.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/brief_lock.hpp"
#include "core/base/cancellation.hpp"

namespace warpsmith {
namespace {

// A failure is kept for its turn.
std::function<void()> result_of(const Produce& produce, size_t item) try {
  throw_if_cancelled();
  return produce(item);
} catch (...) {
  return [failure = std::current_exception()] { std::rethrow_exception(failure); };
}

class OrderedWork {
 public:
  OrderedWork(size_t count, const Produce& produce, size_t threads, size_t ahead)
      : count_(count), produce_(produce), threads_(threads), ahead_(ahead) {}

  void run() {
    {
      const Help help([this] { work(); }, std::min(threads_, std::max<size_t>(count_, 1)) - 1);
      work();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work() {
    const CancellationScope scope(stop_);
    std::unique_lock lock = lock_briefly(mutex_);
    while (true) {
      const auto has_room = [this] {
        return failure_ || next_ == count_ || next_ < delivered_ + ahead_ * threads_;
      };
      if (!has_room()) {
        const Help::Pause pause;
        room_.wait(lock, has_room);
      }
      if (failure_ || next_ == count_) return;
      const size_t item = next_++;
      lock.unlock();
      std::function<void()> result = result_of(produce_, item);
      lock = lock_briefly(mutex_);
      ready_.emplace(item, std::move(result));
      deliver(lock);
    }
  }

  // Only the thread that takes the next result out of `ready_` gets on, so one delivers at a time.
  void deliver(std::unique_lock<std::mutex>& lock) {
    while (!failure_ && ready_.contains(delivered_)) {
      std::function<void()> result = std::move(ready_.extract(delivered_).mapped());
      lock.unlock();
      std::exception_ptr failure;
      try {
        std::exchange(result, {})();
      } catch (...) {
        failure = std::current_exception();
      }
      lock = lock_briefly(mutex_);
      failure_ = failure;
      ++delivered_;
      room_.notify_all();
    }
  }

  size_t count_;
  const Produce& produce_;
  size_t threads_;
  size_t ahead_;
  std::stop_token stop_ = current_stop_token();
  std::mutex mutex_;
  std::condition_variable room_;
  std::map<size_t, std::function<void()>> ready_;
  size_t next_ = 0;
  size_t delivered_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_in_order(size_t count, const Produce& produce, size_t most_threads, size_t ahead) {
  const size_t threads = most_threads <= 1 || count <= 1 ? 1 : core_count();
  OrderedWork(count, produce, std::max<size_t>(std::min(threads, most_threads), 1), ahead).run();
}

void run_largest_first(std::span<const size_t> sizes, const Produce& produce, size_t most_threads) {
  std::vector<size_t> items(sizes.size());
  std::iota(items.begin(), items.end(), 0);
  std::ranges::stable_sort(items, std::greater{}, [&](size_t item) { return sizes[item]; });
  std::vector<std::function<void()>> results(items.size());
  const auto keep = [&](size_t at) -> std::function<void()> {
    results[items[at]] = result_of(produce, items[at]);
    return [] {};
  };
  run_in_order(items.size(), keep, most_threads, items.size());
  for (const std::function<void()>& result : results) result();
}

std::optional<size_t> outlasting_item(std::span<const size_t> sizes) {
  constexpr size_t worth_a_thread = size_t{8} << 10;
  const auto largest = std::ranges::max_element(sizes);
  if (largest == sizes.end() || *largest < worth_a_thread ||
      3 * *largest < 2 * std::reduce(sizes.begin(), sizes.end()))
    return {};
  return largest - sizes.begin();
}

}  // namespace warpsmith
