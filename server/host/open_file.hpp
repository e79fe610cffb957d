// What files.cpp shares with its counterparts in posix/ and windows/.
#pragma once

#include <cerrno>
#include <functional>
#include <string>
#include <string_view>

namespace warpsmith {

[[noreturn]] void fail_on_file(std::string_view action, const std::string& path, int code = errno);

// -1 on failure, with the cause in errno.
int open_to_read(const std::string& path);

class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int descriptor() const { return descriptor_; }
  // 0 for a pipe or a device.
  size_t known_size() const { return known_size_; }
  std::string read_all(size_t limit) const;

 private:
  std::string path_;
  int descriptor_;
  size_t known_size_ = 0;
};

std::string folder_of_file(const std::string& path);
// Calls `create` with names in the folder until one is free. Empty if it fails for another reason.
std::string create_in(const std::string& folder, const std::function<bool(const char*)>& create);

}  // namespace warpsmith
