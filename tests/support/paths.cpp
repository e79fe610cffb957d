#include "tests/support/paths.hpp"

#include <fstream>
#include <iterator>
#include <stdexcept>

namespace warpsmith::test {

std::string source_path(const std::string& relative) { return WARPSMITH_SOURCE_DIR "/" + relative; }

std::string read_source(const std::string& relative) {
  std::ifstream file(source_path(relative), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + relative);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string program_path() { return WARPSMITH_BINARY_DIR "/warpsmith"; }

}  // namespace warpsmith::test
