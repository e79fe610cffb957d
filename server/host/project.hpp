// The project file, warpsmith.json. It cannot grant trust, and flags in it that name programs need trust.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/expand/perl.hpp"
#include "core/isa/arch.hpp"
#include "core/machine/gpu.hpp"

namespace warpsmith {

constexpr std::string_view project_file_name = "warpsmith.json";

// As the options and arguments of `warpsmith run` write it. What is empty is not given.
struct ProjectLaunch {
  std::string kernel;
  std::string grid;
  std::string block;
  std::optional<uint32_t> shared_bytes;
  std::vector<std::string> arguments;  // with the paths of their files made absolute
};

struct ProjectSettings {
  std::string file;  // the project file; empty if there is none
  std::optional<Arch> arch;
  std::string amd_chip;  // if "arch" names one of AMD's instead
  std::vector<Define> defines;
  std::string cubin;  // the binary that the source goes into, as an absolute path
  std::string kernel;
  bool kernel_is_default = true;   // it is not from the source's own entry in `files`
  std::vector<std::string> flags;  // for nvcc
  std::string compile_commands;    // an absolute path; empty if it is to be sought
  const Gpu* gpu = nullptr;
  std::vector<ProjectLaunch> launches;
};

// The nearest project file, in the source's folder or above it; empty if there is none.
std::string find_project_file(const std::string& source_path);
// Where it was sought, and last where it was found.
std::vector<std::string> project_file_places(const std::string& source_path);
// What that file says for that source. Throws Error,
// naming the file and the key, if it is malformed.
ProjectSettings project_settings(const std::string& source_path);

// Adds the define, or replaces the one of the same name.
void set_define(std::vector<Define>& defines, Define define);

}  // namespace warpsmith
