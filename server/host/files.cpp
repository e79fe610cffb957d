#include "server/host/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/error.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const std::string& path, int code = errno) {
  throw Error("cannot " + std::string(action) + " " + path + ": " + std::generic_category().message(code));
}

struct Input {
  explicit Input(const std::string& path)
      : descriptor(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor < 0) fail("read", path);
    fstat(descriptor, &status);
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { close(descriptor); }

  size_t known_size() const { return S_ISREG(status.st_mode) ? status.st_size : 0; }

  int descriptor;
  struct stat status{};
};

std::string read_all(const Input& input, const std::string& path, size_t limit) {
  const auto check_size = [&](size_t size) {
    if (size > limit)
      throw Error(path + " is larger than the limit of " + std::to_string(limit >> 20) + " MiB");
  };
  check_size(input.known_size());
  std::string bytes;
  bytes.reserve(input.known_size());
  std::array<char, 65536> buffer;
  while (const ssize_t count = read(input.descriptor, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("read", path);
    check_size(bytes.size() + count);
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

// Unlike realpath(), this follows a link whose target does not exist yet.
fs::path follow_links(const std::string& path) {
  constexpr int max_links = 40;
  fs::path target = path;
  std::error_code error;
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == max_links) fail("write", path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

std::string folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path().string() : ".";
}

// Calls `create` with names beside `target` until one is free. Empty if it fails for another reason.
template <class Create>
std::string create_beside(const std::string& target, const Create& create) {
  static std::atomic<unsigned> serial;
  while (true) {
    std::string name =
        folder_of(target) + "/.warpsmith-" + std::to_string(getpid()) + "-" + std::to_string(serial++);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

}  // namespace

std::string read_file(const std::string& path, size_t limit) { return read_all(Input(path), path, limit); }

bool file_exists(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool are_one_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return a != "-" && b != "-" && file_exists(a) && fs::equivalent(a, b, missing);
}

MappedFile::MappedFile(const std::string& path) {
  const Input input(path);
  if (input.known_size() == 0 || path == "-") {
    read_ = read_all(input, path, max_read_size);
    return;
  }
  void* address = mmap(nullptr, input.known_size(), PROT_READ, MAP_PRIVATE, input.descriptor, 0);
  if (address == MAP_FAILED) fail("read", path);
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
    if (descriptor_ < 0) fail("write", path_);
    return;
  }
  // Renaming would get round the protection of a read-only file.
  if (exists && access(path_.c_str(), W_OK) != 0) fail("write", path_);
  target_ = follow_links(path_);
  const bool has_model = !exists && file_exists(like) && stat(like.c_str(), &old) == 0;
  const mode_t mode = exists || has_model ? (old.st_mode & 0777) | S_IWUSR : 0666;
  // A file with no name leaves nothing behind if we are killed, but not every file system has them.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) {
    temporary_ = create_beside(target_, [&](const char* name) {
      descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      return descriptor_ >= 0;
    });
  }
  if (descriptor_ < 0) fail("write", path_);
  if (exists) {
    // Only root may give a file away; for others the group is the most that can be kept.
    if (fchown(descriptor_, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor_, -1, old.st_gid);
    fchmod(descriptor_, old.st_mode & 07777);
  }
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("write", path_ == "-" ? "standard output" : path_);
    bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  if (target_.empty()) return;
  // Only a file that replaces another has something to lose in a crash.
  if (file_exists(target_) && fdatasync(descriptor_) != 0) fail("write", path_);
  if (temporary_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(descriptor_);
    temporary_ = create_beside(target_, [&](const char* name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (temporary_.empty() || rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", path_);
  temporary_.clear();
}

void write_file(const std::string& path, std::string_view bytes, const std::string& like) {
  OutputFile file(path, like);
  file.write(bytes);
  file.commit();
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  path_ = fs::temp_directory_path(error) / "warpsmith-XXXXXX";
  if (error) fail("use", "the folder for temporary files", error.value());
  if (mkdtemp(path_.data()) == nullptr) fail("create", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpsmith
