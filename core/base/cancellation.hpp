// Stopping long work that nobody waits for any more.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>

namespace warpsmith {

struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// While it lasts, that token can stop the work of this thread.
class CancellationScope {
 public:
  explicit CancellationScope(std::stop_token stop);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  std::stop_token stop_;
  const std::stop_token* outer_;
};

// This thread's, for work that it hands to others.
std::stop_token current_stop_token();
// Takes a nanosecond or two. A loop that can run for milliseconds calls it.
void throw_if_cancelled();

// A mutex that is held through long work. Its lock() throws Cancelled if the waiting thread's work is.
class WorkMutex {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  std::mutex mutex_;
  std::condition_variable_any released_;
  bool held_ = false;
};

}  // namespace warpsmith
