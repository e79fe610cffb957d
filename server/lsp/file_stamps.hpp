// Notices that files have changed, appeared or gone.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace warpsmith::lsp {

class FileStamps {
 public:
  using Time = std::chrono::system_clock::time_point;
  static Time now() { return Time::clock::now(); }

  // Starts to follow files that were read at some time after `since`.
  void add(const std::vector<std::string>& paths, Time since);
  // Those of `wanted` that have changed since the last call. All others are no longer followed.
  std::set<std::string> take_changes(const std::set<std::string>& wanted);

 private:
  std::map<std::string, std::string> stamps_;
};

}  // namespace warpsmith::lsp
