#include "tests/support/program.hpp"

#include "tests/support/paths.hpp"

namespace warpsmith::test {

ProcessResult run_warpsmith(std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), program_path());
  return run_process(arguments, {.input = input, .time_limit_ms = 60'000});
}

}  // namespace warpsmith::test
