#include "server/host/files.hpp"

#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "server/host/open_file.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr int private_bytes = _O_BINARY | _O_NOINHERIT;

// Windows refuses a folder as if a permission were lacking.
int open_existing(const std::string& path, int access) {
  const int descriptor = _open(path.c_str(), access | private_bytes);
  const int cause = errno;
  std::error_code ignored;
  if (descriptor < 0) errno = fs::is_directory(path, ignored) ? EISDIR : cause;
  return descriptor;
}

// Empty if there is no such file or folder. The standard library follows no links here.
fs::path final_path(const fs::path& path) {
  const HANDLE file = CreateFileW(path.c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                  nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (file == INVALID_HANDLE_VALUE) return {};
  std::wstring name(GetFinalPathNameByHandleW(file, nullptr, 0, 0) + 1, L'\0');
  name.resize(GetFinalPathNameByHandleW(file, name.data(), name.size(), 0));
  CloseHandle(file);
  if (name.starts_with(LR"(\\?\UNC\)")) return name.replace(0, 7, L"\\");
  return name.starts_with(LR"(\\?\)") ? name.substr(4) : name;
}

}  // namespace

int open_to_read(const std::string& path) { return open_existing(path, _O_RDONLY); }

std::string real_path(const std::string& path) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(path, ignored).lexically_normal();
  for (fs::path start = whole; start.has_relative_path(); start = start.parent_path()) {
    if (const fs::path real = final_path(start); !real.empty())
      return (start == whole ? real : real / whole.lexically_relative(start)).generic_string();
  }
  return whole.generic_string();
}

// The standard library gives whole seconds here.
std::optional<std::chrono::system_clock::time_point> write_time(const std::string& path) {
  WIN32_FILE_ATTRIBUTE_DATA file{};
  if (GetFileAttributesExA(path.c_str(), GetFileExInfoStandard, &file) == 0) return std::nullopt;
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
  constexpr std::chrono::seconds from_1601_to_1970(11'644'473'600);
  const Ticks ticks(int64_t{file.ftLastWriteTime.dwHighDateTime} << 32 | file.ftLastWriteTime.dwLowDateTime);
  return std::chrono::system_clock::time_point(ticks - from_1601_to_1970);
}

MappedFile::MappedFile(const std::string& path) {
  const InputFile input(path);
  read_ = input.read_all(std::max(input.known_size(), max_read_size));
}

MappedFile::~MappedFile() = default;

void MappedFile::release_pages() const {}

// A file gets its permissions from its folder.
OutputFile::OutputFile(std::string path, const std::string& /*like*/) : path_(std::move(path)) {
  // Opening it also refuses a read-only file, and one that is running or in use.
  const int old = path_ == "-" ? _dup(1) : open_existing(path_, _O_WRONLY);
  if (old < 0 && errno != ENOENT) fail_on_file("write", path_);
  if (old >= 0) {
    if (path_ == "-" || GetFileType(reinterpret_cast<HANDLE>(_get_osfhandle(old))) != FILE_TYPE_DISK) {
      descriptor_ = old;
      return;
    }
    _close(old);
  }
  const fs::path real = final_path(path_);
  target_ = starts_with_drive(real.string()) ? real.generic_string() : path_;
  temporary_ = create_in(folder_of_file(target_), [&](const char* name) {
    descriptor_ = _open(name, _O_CREAT | _O_EXCL | _O_WRONLY | private_bytes, _S_IREAD | _S_IWRITE);
    return descriptor_ >= 0;
  });
  if (descriptor_ < 0) fail_on_file("write", path_);
}

void OutputFile::commit() {
  if (target_.empty()) return;
  if (file_exists(target_) && _commit(descriptor_) != 0) fail_on_file("write", path_);
  if (_close(std::exchange(descriptor_, -1)) != 0) fail_on_file("write", path_);
  if (MoveFileExA(temporary_.c_str(), target_.c_str(), MOVEFILE_REPLACE_EXISTING) == 0) {
    const int cause = static_cast<int>(GetLastError());
    throw Error("cannot write " + path_ + ": " + std::system_category().message(cause));
  }
  temporary_.clear();
}

// Each user has a folder for temporary files of their own.
TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const std::string parent = fs::temp_directory_path(error).string();
  if (error) fail_on_file("use", "the folder for temporary files", error.value());
  path_ = create_in(real_path(parent), [](const char* name) { return _mkdir(name) == 0; });
  if (path_.empty()) fail_on_file("create a folder in", parent);
}

}  // namespace warpsmith
