// Running the built program. The suite must be built together with the target `warpsmith`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/host/process.hpp"

namespace warpsmith::test {

// With TemporaryFolder and write_file() of server/host/files.hpp for its files.
ProcessResult run_warpsmith(std::vector<std::string> arguments, std::string_view input = {});

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Makes a program at the path, which plays that role of tests/support/stand_in.
void put_stand_in(const std::string& path, const std::string& role, const std::string& parameter);

// What gives the program the driver of tests/support/mock_cuda: its path, and an entry of its environment.
std::pair<std::string, std::string> program_with_mock_gpu();

// The built program with the driver of tests/support/mock_cuda, which `behaviour` can make misbehave.
ProcessResult run_on_mock_gpu(std::vector<std::string> arguments, const std::string& behaviour = "",
                              std::string_view input = {});

}  // namespace warpsmith::test
