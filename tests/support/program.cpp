#include "tests/support/program.hpp"

#include <filesystem>

#include "server/host/files.hpp"
#include "server/host/system.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {

ProcessResult run_warpsmith(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), program_path());
  return run_process(arguments, {.input = input, .time_limit_ms = 60'000});
}

void put_stand_in(const std::string& path, const std::string& role, const std::string& parameter) {
  const std::string stand_in = program_path("stand_in");
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  if (on_windows) {
    write_file(path + ".exe", read_file(stand_in));
    write_file(path + ".exe.role", role + '\n' + parameter + '\n');
  } else {
    write_file(path, "#!/bin/sh\nexec '" + stand_in + "' " + role + " '" + parameter + "' \"$@\"\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }
}

std::pair<std::string, std::string> program_with_mock_gpu() {
  // Windows looks beside the program.
  return {program_path(on_windows ? "mock_cuda/warpsmith" : "warpsmith"),
          "LD_LIBRARY_PATH=" + program_path("mock_cuda")};
}

ProcessResult run_on_mock_gpu(std::vector<std::string> arguments, const std::string& behaviour,
                              std::string_view input) {
  const auto [program, library] = program_with_mock_gpu();
  arguments.insert(arguments.begin(), program);
  const std::vector<std::string> environment{library, "MOCK_CUDA=" + behaviour};
  return run_process(arguments, {.input = input, .time_limit_ms = 60'000, .environment = environment});
}

}  // namespace warpsmith::test
