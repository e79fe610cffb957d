#include "server/host/files.hpp"
#include "server/host/open_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

// Unlike realpath(), this follows a link whose target does not exist yet.
fs::path follow_links(const std::string& path) {
  constexpr int max_links = 40;
  fs::path target = path;
  std::error_code error;
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == max_links) fail_on_file("write", path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

// A file with no name leaves nothing behind if we are killed, but not every file system has them.
int open_nameless([[maybe_unused]] const std::string& folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
#endif
  return -1;
}

}  // namespace

int open_to_read(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

std::optional<std::chrono::system_clock::time_point> write_time(const std::string& path) {
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(path, error);
  if (error) return std::nullopt;
  return std::chrono::file_clock::to_sys(time);
}

MappedFile::MappedFile(const std::string& path) {
  const InputFile input(path);
  if (input.known_size() == 0 || path == "-") {
    read_ = input.read_all(max_read_size);
    return;
  }
  void* address = mmap(nullptr, input.known_size(), PROT_READ, MAP_PRIVATE, input.descriptor(), 0);
  if (address == MAP_FAILED) fail_on_file("read", path);
  mapped_ = {static_cast<const char*>(address), input.known_size()};
}

MappedFile::~MappedFile() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

void MappedFile::release_pages() const {
  if (!mapped_.empty()) madvise(const_cast<char*>(mapped_.data()), mapped_.size(), MADV_DONTNEED);
}

OutputFile::OutputFile(std::string path, const std::string& like) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (path_ == "-" || (exists && !S_ISREG(old.st_mode))) {
    descriptor_ = path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail_on_file("write", path_);
    return;
  }
  // Renaming would get round the protection of a read-only file.
  if (exists && access(path_.c_str(), W_OK) != 0) fail_on_file("write", path_);
  target_ = follow_links(path_);
  const bool has_model = !exists && file_exists(like) && stat(like.c_str(), &old) == 0;
  const mode_t mode = exists || has_model ? (old.st_mode & 0777) | S_IWUSR : 0666;
  descriptor_ = open_nameless(folder_of_file(target_), mode);
  if (descriptor_ < 0) {
    temporary_ = create_in(folder_of_file(target_), [&](const char* name) {
      descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      return descriptor_ >= 0;
    });
  }
  if (descriptor_ < 0) fail_on_file("write", path_);
  if (exists) {
    // Only root may give a file away; for others the group is the most that can be kept.
    if (fchown(descriptor_, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor_, -1, old.st_gid);
    fchmod(descriptor_, old.st_mode & 07777);
  }
}

void OutputFile::commit() {
  if (target_.empty()) return;
  // Only a file that replaces another has something to lose in a crash.
  if (file_exists(target_) && fdatasync(descriptor_) != 0) fail_on_file("write", path_);
  if (temporary_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(descriptor_);
    temporary_ = create_in(folder_of_file(target_), [&](const char* name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (temporary_.empty() || rename(temporary_.c_str(), target_.c_str()) != 0) fail_on_file("write", path_);
  temporary_.clear();
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  path_ = fs::temp_directory_path(error) / "warpsmith-XXXXXX";
  if (error) fail_on_file("use", "the folder for temporary files", error.value());
  if (mkdtemp(path_.data()) == nullptr) fail_on_file("create", path_);
}

}  // namespace warpsmith
