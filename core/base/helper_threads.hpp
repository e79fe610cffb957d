// Threads that stay for the next piece of work. Starting and ending one takes a tenth of a short run.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace warpsmith {

// Those that this process may use.
size_t core_count();

// Asks other threads to call `work`, which must not throw. Fewer may come, or none, so the asking thread has
// to be able to do without them.
class Help {
 public:
  enum class Length : bool {
    brief,  // other work may as well wait for its thread as start another
    open,
  };

  Help(std::function<void()> work, size_t threads, Length length = Length::open);
  Help(const Help&) = delete;
  Help& operator=(const Help&) = delete;
  // Waits for the calls that have begun, and drops the others.
  ~Help();

 private:
  class Pool;

  std::function<void()> work_;
  Length length_;
  std::atomic<size_t> running_ = 0;
};

}  // namespace warpsmith
