#include "server/host/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/error.hpp"
#include "server/host/open_file.hpp"

namespace warpsmith {

namespace fs = std::filesystem;

void fail_on_file(std::string_view action, const std::string& path, int code) {
  throw Error("cannot " + std::string(action) + " " + path + ": " + std::generic_category().message(code));
}

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(path_ == "-" ? dup(STDIN_FILENO) : open_to_read(path_)) {
  if (descriptor_ < 0) fail_on_file("read", path_);
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) known_size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

std::string InputFile::read_all(size_t limit) const {
  const auto check_size = [&](size_t size) {
    if (size > limit)
      throw Error(path_ + " is larger than the limit of " + std::to_string(limit >> 20) + " MiB");
  };
  check_size(known_size_);
  std::string bytes;
  bytes.reserve(known_size_);
  std::array<char, 65536> buffer;
  while (const ssize_t count = read(descriptor_, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on_file("read", path_);
    check_size(bytes.size() + count);
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::string folder_of_file(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder.generic_string();
}

std::string create_in(const std::string& folder, const std::function<bool(const char*)>& create) {
  static std::atomic<unsigned> serial;
  while (true) {
    const std::string own = ".warpsmith-" + std::to_string(getpid()) + "-" + std::to_string(serial++);
    std::string name = (fs::path(folder) / own).generic_string();
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

std::string read_file(const std::string& path, size_t limit) { return InputFile(path).read_all(limit); }

bool file_exists(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool are_one_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return a != "-" && b != "-" && file_exists(a) && fs::equivalent(a, b, missing);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), max_read_size));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on_file("write", path_ == "-" ? "standard output" : path_);
    bytes.remove_prefix(count);
  }
}

void write_file(const std::string& path, std::string_view bytes, const std::string& like) {
  OutputFile file(path, like);
  file.write(bytes);
  file.commit();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpsmith
