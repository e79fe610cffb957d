// maxas's command lines, so that a Makefile needs only the program's name changed.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

// If the first argument is one of maxas's modes, such as `-i`, the same command in our words. Otherwise the
// arguments as they are. They do not include the program's name. Throws UsageError or Error.
std::vector<std::string> translate_maxas_arguments(std::vector<std::string> arguments);

}  // namespace warpsmith
