// compile_commands.json, as CMake, Meson, Ninja and Bear write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

constexpr std::string_view compile_commands_name = "compile_commands.json";

struct CompileCommand {
  std::string file;    // absolute, like the next
  std::string folder;  // where the command runs
  std::string nvcc;    // as the command names it; empty if it runs another compiler
  std::vector<std::string> flags;
};

// The commands for .cu and .ptx files. `folder` holds the database. Throws Error if the text is malformed.
std::vector<CompileCommand> parse_compile_commands(std::string_view text, const std::string& folder);

}  // namespace warpsmith
