#include "tests/support/paths.hpp"

#include "server/host/files.hpp"

namespace warpsmith::test {

std::string source_path(const std::string& relative) { return WARPSMITH_SOURCE_DIR "/" + relative; }

std::string read_source(const std::string& relative) { return read_file(source_path(relative)); }

std::string program_path() { return WARPSMITH_BINARY_DIR "/warpsmith"; }

}  // namespace warpsmith::test
