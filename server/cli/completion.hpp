// Completion scripts for shells, made from the command line's own definition.
#pragma once

#include <string>
#include <vector>

namespace warpsmith {

struct CommandWords {
  std::string name;
  std::string summary;
  std::vector<std::string> options;  // with their dashes
};

// `shell` is "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands);

}  // namespace warpsmith
