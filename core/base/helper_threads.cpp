#include "core/base/helper_threads.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

#include "core/base/brief_lock.hpp"

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace warpsmith {
namespace {

// Linux often queues a new thread behind the one that made it, and lets an idle core take it only at the next
// tick. That is up to 4 ms, and longer than many runs.
void move_off_this_core([[maybe_unused]] std::thread& helper) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  pthread_setaffinity_np(helper.native_handle(), sizeof others, &others);
  pthread_setaffinity_np(helper.native_handle(), sizeof allowed, &allowed);
#endif
}

// For about as long as it takes to wake a thread that sleeps. It does not yield, which on a busy machine
// takes milliseconds.
template <class Done>
void watch_briefly(Done done) {
  int patience = 200'000;
  while (--patience > 0 && !done()) continue;
}

}  // namespace

size_t core_count() {
  static const size_t cores = []() -> size_t {
#ifdef __linux__
    // The standard library also counts those that `taskset` or a container has taken away.
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return std::thread::hardware_concurrency();
  }();
  return cores;
}

class Help::Pool {
 public:
  static Pool& instance() {
    static Pool& pool = *new Pool;  // never destroyed, since its threads outlive main
    return pool;
  }

  void ask(Help& help, size_t threads) {
    const auto lock = lock_briefly(mutex_);
    calls_.insert(calls_.end(), threads, &help);
    has_calls_ = true;
    for (size_t call = 0; call < threads; ++call) called_.notify_one();
    try {
      for (; available_ < open_calls() || available_ == 0; ++available_) {
        std::thread helper([this] { serve(); });
        move_off_this_core(helper);
        helper.detach();
      }
    } catch (const std::exception&) {
      // Under a tight limit on memory or processes, fewer threads do the same work.
      return;
    }
  }

  void dismiss(Help& help) {
    auto lock = lock_briefly(mutex_);
    std::erase(calls_, &help);
    has_calls_ = !calls_.empty();
    const auto is_over = [&] { return help.running_ == 0; };
    lock.unlock();
    watch_briefly(is_over);
    if (is_over()) return;
    lock.lock();
    ended_.wait(lock, is_over);
  }

 private:
  size_t open_calls() const { return std::ranges::count(calls_, Length::open, &Help::length_); }

  [[noreturn]] void serve() {
    while (true) {
      watch_briefly([this] { return has_calls_.load(); });
      auto lock = lock_briefly(mutex_);
      called_.wait(lock, [this] { return !calls_.empty(); });
      Help& help = *calls_.front();
      calls_.pop_front();
      has_calls_ = !calls_.empty();
      const size_t taken = help.length_ == Length::open ? 1 : 0;
      available_ -= taken;
      ++help.running_;
      lock.unlock();
      help.work_();
      lock = lock_briefly(mutex_);
      available_ += taken;
      --help.running_;
      ended_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable called_, ended_;
  std::deque<Help*> calls_;
  std::atomic<bool> has_calls_ = false;
  size_t available_ = 0;  // threads that are idle, or at brief work
};

Help::Help(std::function<void()> work, size_t threads, Length length)
    : work_(std::move(work)), length_(length) {
  if (threads == 0) work_ = nullptr;
  if (work_) Pool::instance().ask(*this, threads);
}

Help::~Help() {
  if (work_) Pool::instance().dismiss(*this);
}

}  // namespace warpsmith
