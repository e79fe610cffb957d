// Compiling CUDA C++ and PTX with the user's own nvcc or ptxas.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"

namespace warpsmith {

// Whether the path ends in .cu or .ptx.
bool is_compiler_input(std::string_view path);
// The chip that its `.target` line names.
std::optional<Arch> ptx_target(std::string_view ptx);
// Whether the file belongs to the CUDA toolkit or the host compiler.
bool is_system_header(const std::string& path);

// The path of a program of the CUDA toolkit: from PATH, or else from under CUDA_HOME.
std::optional<std::string> find_in_toolkit(const std::string& name);

struct CompileOptions {
  std::optional<Arch> arch;  // without one: the `.target` of PTX, or nvcc's default
  bool line_info = false;
  std::string compiler;  // without one: nvcc or ptxas, from PATH or else from under CUDA_HOME
  std::vector<std::string> arguments;
  std::stop_token stop;
  // Told of each header that nvcc read, but for those of the toolkit and the system.
  std::function<void(const std::string& path)> on_header;
};

// The cubin's bytes. Throws Error if the compiler is missing, or with its messages if it fails.
std::string compile_to_cubin(const std::string& path, const CompileOptions& options);

}  // namespace warpsmith
