// How to compile a .cu or .ptx file as its project does: from compile_commands.json, the project file and the
// user's settings.
#pragma once

#include <functional>

#include "server/host/compiler.hpp"

namespace warpsmith {

// What the user says, on the command line or in an editor.
struct CompileWishes {
  std::optional<Arch> arch;          // wins over all else
  std::optional<Arch> default_arch;  // picks among the project's chips, or stands in if it names none
  std::vector<std::string> flags;    // for nvcc; the project file's come after them
  std::string flags_folder;          // where their relative paths start; by default the source's folder
  // Whether that compile_commands.json or project file may name programs. Without this, none may.
  std::function<bool(const std::string& file)> trusts;
};

struct CompileSettings {
  CompileOptions options;  // `arch` is empty if nothing names one
  // For the user: which flags were left out for lack of trust. Empty if none were.
  std::string held_back;
  std::vector<std::string> paths;  // of the files that the settings came from, or would if they existed
};

// Throws Error, naming the file, if one of those is malformed.
CompileSettings compile_settings(const std::string& path, const CompileWishes& wishes = {});

}  // namespace warpsmith
