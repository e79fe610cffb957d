// Results that are worked out once, when first asked for. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/base/cancellation.hpp"
#include "core/expand/perl.hpp"
#include "core/pipeline/build_kernel.hpp"

namespace warpsmith::ide {

// Each result is filed under the function that makes it, so the arguments must mean the same in every call.
class Memo {
 public:
  // Waits while another thread makes the same result. If `make` throws, nothing is kept.
  template <class T, class Argument>
  std::shared_ptr<const T> get(T (*make)(const Argument&), const Argument& argument) {
    Cell& cell = cell_of(make);
    const std::lock_guard making(cell.making);
    if (auto ready = peek(make)) return ready;
    auto made = std::make_shared<const T>(make(argument));
    const std::lock_guard lock(mutex_);
    cell.value = made;
    cell.was_made = true;
    return made;
  }

  // Never waits. Null if the result is not there.
  template <class T, class Argument>
  std::shared_ptr<const T> peek(T (*make)(const Argument&)) {
    const Cell& cell = cell_of(make);
    const std::lock_guard lock(mutex_);
    return std::static_pointer_cast<const T>(cell.value);
  }

  // Whether the result is there, or was until it was dropped.
  template <class Function>
  bool was_made(Function* make) {
    const Cell& cell = cell_of(make);
    const std::lock_guard lock(mutex_);
    return cell.was_made;
  }

  template <class Function>
  void drop(Function* make) {
    Cell& cell = cell_of(make);
    std::shared_ptr<const void> dropped;  // freed after the lock
    const std::lock_guard lock(mutex_);
    dropped.swap(cell.value);
  }

 private:
  struct Cell {
    WorkMutex making;
    std::shared_ptr<const void> value;
    bool was_made = false;
  };

  template <class Function>
  Cell& cell_of(Function* make) {
    const std::lock_guard lock(mutex_);
    return cells_[reinterpret_cast<void (*)()>(make)];
  }

  std::mutex mutex_;
  std::map<void (*)(), Cell> cells_;
};

// A memo for each number.
class Memos {
 public:
  Memo& at(size_t number) {
    const std::lock_guard lock(mutex_);
    return memos_[number];
  }

 private:
  std::mutex mutex_;
  std::map<size_t, Memo> memos_;
};

// A piece's results last as long as its text, and as what it takes from the rest of the file and the
// settings.
class PieceMemo {
 public:
  struct Conditions {
    FileContext context;
    BuildOptions options;
    std::vector<Define> defines;
    bool trusted = false;

    friend bool operator==(const Conditions&, const Conditions&) = default;
  };

  std::shared_ptr<Memo> under(const Conditions& conditions) {
    const std::lock_guard lock(mutex_);
    if (!memo_ || conditions != conditions_) {
      memo_ = std::make_shared<Memo>();
      conditions_ = conditions;
    }
    return memo_;
  }

 private:
  std::mutex mutex_;
  Conditions conditions_;
  std::shared_ptr<Memo> memo_;
};

}  // namespace warpsmith::ide
