#include "tests/support/paths.hpp"

#include "server/host/files.hpp"
#include "server/host/system.hpp"

namespace warpsmith::test {
namespace {

// Wine shows the machine that built the tests as a drive.
std::string rooted(const std::string& path) { return (on_windows ? "Z:" : "") + path; }

}  // namespace

std::string source_path(const std::string& relative) { return rooted(WARPSMITH_SOURCE_DIR "/" + relative); }

std::string read_source(const std::string& relative) { return read_file(source_path(relative)); }

std::string program_path(const std::string& name) {
  return rooted(WARPSMITH_PROGRAM_DIR "/" + name) + (on_windows ? ".exe" : "");
}

}  // namespace warpsmith::test
