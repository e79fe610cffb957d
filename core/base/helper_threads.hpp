// Threads that stay for the next piece of work. Starting and ending one takes a tenth of a short run.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace warpsmith {

// Those that this process may use.
size_t core_count();

// Asks other threads to call `work`, which must not throw. They come as cores fall free, so the asking thread
// has to be able to do without them.
class Help {
 public:
  // While it lasts this thread only waits, and a helper may have its core.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();
  };

  Help(std::function<void()> work, size_t threads);
  Help(const Help&) = delete;
  Help& operator=(const Help&) = delete;
  // Waits for the calls that have begun, and drops the others.
  ~Help();

 private:
  class Pool;

  std::function<void()> work_;
  std::atomic<size_t> running_ = 0;
};

}  // namespace warpsmith
