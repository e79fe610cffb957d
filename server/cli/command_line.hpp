// The command line: every subcommand with its options and help, and the exit status.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

// The arguments do not include the program's name. Returns 0 when done, 1 if the input has errors or is
// refused, and 2 for wrong usage.
int run_command_line(std::vector<std::string> arguments);

}  // namespace warpsmith
