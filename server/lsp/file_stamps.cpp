#include "server/lsp/file_stamps.hpp"

#include <utility>

#include "server/host/files.hpp"
#include "server/ide/memory.hpp"

namespace warpsmith::lsp {

void FileStamps::add(const std::vector<std::string>& paths, Time since) {
  for (const std::string& path : paths) {
    if (stamps_.contains(path)) continue;
    // A file that was written meanwhile may have been read before that, so it counts as changed.
    const bool is_newer = write_time(path) > since;
    stamps_[path] = is_newer ? "" : ide::file_stamp(path);
  }
}

std::set<std::string> FileStamps::take_changes(const std::set<std::string>& wanted) {
  std::erase_if(stamps_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::set<std::string> changed;
  for (auto& [path, stamp] : stamps_) {
    const std::string old = std::exchange(stamp, ide::file_stamp(path));
    if (old != stamp) changed.insert(path);
  }
  return changed;
}

}  // namespace warpsmith::lsp
