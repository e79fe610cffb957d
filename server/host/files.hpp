// Reading and writing files. Every failure throws Error, naming the file and the cause. The path "-" stands
// for standard input or output.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

// The most that is read into memory, from a file or a pipe. A mapped file may be of any size.
constexpr size_t max_read_size = size_t{1} << 30;

std::string read_file(const std::string& path, size_t limit = max_read_size);
// Whether the path names a regular file, or a link to one.
bool file_exists(const std::string& path);
// Whether both name one existing file.
bool are_one_file(const std::string& a, const std::string& b);
// With links followed, as far as the path exists.
std::string real_path(const std::string& path);
// As exact as the file system keeps it. Empty if there is no such file.
std::optional<std::chrono::system_clock::time_point> write_time(const std::string& path);

// A file's bytes without a copy of them. What cannot be mapped, such as a pipe, is read, and on Windows every
// file is: nobody could replace a mapped one there.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return mapped_.empty() ? std::string_view(read_) : mapped_; }
  // Gives back the memory of the pages touched so far. They stay readable.
  void release_pages() const;

 private:
  std::string_view mapped_;
  std::string read_;
};

// A file that appears whole on commit() or not at all. It takes the place of the old one, with its
// permissions, and a symbolic link keeps pointing at it. Devices and pipes are written directly.
class OutputFile {
 public:
  // A new file gets the permissions of the file `like`, if one is named.
  explicit OutputFile(std::string path, const std::string& like = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;
  std::string target_;     // with links followed; empty if written directly
  std::string temporary_;  // empty while the file has no name
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes, const std::string& like = {});

// A private folder that is removed, with all in it, when this goes.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string path(std::string_view name) const { return path_ + '/' + std::string(name); }

 private:
  std::string path_;
};

}  // namespace warpsmith
