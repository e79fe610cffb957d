// What the server remembers from one snapshot to the next. Thread-safe.
#pragma once

#include <deque>

#include "server/ide/outline.hpp"

namespace warpsmith::ide {

// Changes whenever the file or folder does. Empty if there is none.
std::string file_stamp(const std::string& path);

// Something that is worked out from a file on disk, until the file changes.
template <class T>
class FileMemo {
 public:
  // `variant` stands for whatever else `make` depends on.
  template <class Make>
  T get(const std::string& path, Make make, const std::string& variant = {}) {
    const std::string stamp = file_stamp(path) + '/' + variant;
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(path); found != entries_.end() && found->second.first == stamp) {
      return found->second.second;
    }
    lock.unlock();
    T value = make();
    lock.lock();
    entries_[path] = {stamp, value};
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::pair<std::string, T>> entries_;
};

struct Memory {
  RunPerl run_perl;
  FileMemo<std::vector<std::string>> sources_in_folder;
  FileMemo<std::vector<std::string>> included_names;
  FileMemo<std::vector<OutlineItem>> outlines;
  FileMemo<std::optional<Arch>> target_archs;

  // The pieces whose instructions are held in memory, least recently used first.
  struct Held {
    std::weak_ptr<Memo> memo;
    std::weak_ptr<SourceHistory> history;
    uint32_t lines = 0;
  };
  std::mutex held_mutex;
  std::deque<Held> held;

  // The last file that was compiled to list its kernels, since one of them is likely to be extracted next.
  struct Compiled {
    std::string key;
    std::string cubin;
  };
  std::mutex compiled_mutex;
  Compiled compiled;
};

}  // namespace warpsmith::ide
