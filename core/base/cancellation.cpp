#include "core/base/cancellation.hpp"

#include <utility>

namespace warpsmith {
namespace {

thread_local const std::stop_token* current = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::stop_token stop)
    : stop_(std::move(stop)), outer_(std::exchange(current, &stop_)) {}

CancellationScope::~CancellationScope() { current = outer_; }

std::stop_token current_stop_token() { return current == nullptr ? std::stop_token() : *current; }

void throw_if_cancelled() {
  if (current != nullptr && current->stop_requested()) throw Cancelled();
}

void WorkMutex::lock() {
  std::unique_lock lock(mutex_);
  if (held_ && !released_.wait(lock, current_stop_token(), [this] { return !held_; })) throw Cancelled();
  held_ = true;
}

bool WorkMutex::try_lock() {
  const std::lock_guard lock(mutex_);
  return !std::exchange(held_, true);
}

void WorkMutex::unlock() {
  const std::lock_guard lock(mutex_);
  held_ = false;
  released_.notify_all();
}

}  // namespace warpsmith
