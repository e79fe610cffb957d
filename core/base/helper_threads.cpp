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
    return std::max(std::thread::hardware_concurrency(), 1U);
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
    start_threads();
  }

  void count_pause(int change) {
    const auto lock = lock_briefly(mutex_);
    paused_ += change;
    start_threads();
  }

  void dismiss(Help& help) {
    auto lock = lock_briefly(mutex_);
    std::erase(calls_, &help);
    has_calls_ = !calls_.empty();
    const auto is_over = [&] { return help.running_ == 0; };
    lock.unlock();
    watch_briefly(is_over);
    if (is_over()) return;
    const Pause pause;
    lock.lock();
    ended_.wait(lock, is_over);
    lock.unlock();
  }

 private:
  void start_threads() try {
    const size_t most = std::max<size_t>(core_count() - 1, 1) + paused_;
    for (; idle_ < calls_.size() && threads_ < most; ++idle_, ++threads_) {
      std::thread helper([this] { serve(); });
      move_off_this_core(helper);
      helper.detach();
    }
  } catch (const std::exception&) {
    // Under a tight limit on memory or processes, fewer threads do the same work.
    return;
  }

  [[noreturn]] void serve() {
    while (true) {
      watch_briefly([this] { return has_calls_.load(); });
      auto lock = lock_briefly(mutex_);
      called_.wait(lock, [this] { return !calls_.empty(); });
      Help& help = *calls_.front();
      calls_.pop_front();
      has_calls_ = !calls_.empty();
      --idle_;
      ++help.running_;
      lock.unlock();
      help.work_();
      lock = lock_briefly(mutex_);
      ++idle_;
      --help.running_;
      ended_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable called_, ended_;
  std::deque<Help*> calls_;
  std::atomic<bool> has_calls_ = false;
  size_t threads_ = 0, idle_ = 0;
  int paused_ = 0;
};

Help::Pause::Pause() { Pool::instance().count_pause(1); }

Help::Pause::~Pause() { Pool::instance().count_pause(-1); }

Help::Help(std::function<void()> work, size_t threads) : work_(std::move(work)) {
  if (threads == 0) work_ = nullptr;
  if (work_) Pool::instance().ask(*this, threads);
}

Help::~Help() {
  if (work_) Pool::instance().dismiss(*this);
}

}  // namespace warpsmith
