// A folder to run the program in, as a user would.
#pragma once

#include <map>

#include "core/container/bytes.hpp"
#include "core/container/fatbin.hpp"
#include "tests/cubin/editing.hpp"

namespace warpsmith::test {

using Words = std::vector<std::string>;

class Scratch {
 public:
  const std::string& path() const { return folder_.path(); }
  void put(const std::string& name, std::string_view bytes) const { write_file(folder_.path(name), bytes); }
  std::string get(const std::string& name) const { return read_file(folder_.path(name)); }
  // The names and bytes of all its files.
  std::map<std::string, std::string> files() const;

  ProcessResult run(Words arguments) const;
  // Its output. The command must succeed.
  std::string succeeds(const Words& arguments) const;
  // It must fail with these words, and change no file.
  void refuses(const Words& arguments, std::string_view message) const;

 private:
  TemporaryFolder folder_;
};

// A fatbin of those cubins. Several in a row stand for the files of a program.
std::string fatbin_of(const std::vector<std::string>& cubins);

}  // namespace warpsmith::test
