// Where the tests find the checkout and the built program.
#pragma once

#include <string>

namespace warpsmith::test {

// The absolute path of a file in the checkout, such as "tests/fixtures/add.sm_90.cubin".
std::string source_path(const std::string& relative);
// The content of that file.
std::string read_source(const std::string& relative);
// The absolute path of the built `warpsmith`, or of another program in its folder.
std::string program_path(const std::string& name = "warpsmith");

}  // namespace warpsmith::test
