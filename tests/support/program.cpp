#include "tests/support/program.hpp"

#include "tests/support/paths.hpp"

namespace warpsmith::test {

ProcessResult run_warpsmith(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), program_path());
  return run_process(arguments, {.input = input, .time_limit_ms = 60'000});
}

ProcessResult run_on_mock_gpu(std::vector<std::string> arguments, const std::string& behaviour,
                              std::string_view input) {
  const std::string program = program_path();
  arguments.insert(arguments.begin(), program);
  const std::vector<std::string> environment{
      "LD_LIBRARY_PATH=" + program.substr(0, program.rfind('/')) + "/mock_cuda", "MOCK_CUDA=" + behaviour};
  return run_process(arguments, {.input = input, .time_limit_ms = 60'000, .environment = environment});
}

}  // namespace warpsmith::test
