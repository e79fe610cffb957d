// For a mutex that is held for microseconds, which is less than it takes to wake a thread.
#pragma once

#include <mutex>

namespace warpsmith {

// Tries for a while before it sleeps.
inline std::unique_lock<std::mutex> lock_briefly(std::mutex& mutex) {
  constexpr int patience = 2000;
  std::unique_lock lock(mutex, std::defer_lock);
  for (int tries = 0; tries < patience; ++tries) {
    if (lock.try_lock()) return lock;
  }
  lock.lock();
  return lock;
}

}  // namespace warpsmith
