// Expanding, assembling and compiling AMD GPU code with the user's own LLVM.
#pragma once

#include <stop_token>

#include "core/amd/check.hpp"

namespace warpsmith {

// Whether the path ends in .cl or .hip.
bool is_amd_compiler_input(std::string_view path);

// These throw Error if no LLVM is found.

// Lets the options read includes from the disk, and expand macros.
void allow_llvm(amd::ModuleOptions& options, const std::stop_token& stop = {});

// Assembles and links the module into `output`, and returns the assembler's errors. If `output` is empty it
// becomes the source's name with .hsaco, and may replace only an earlier result of assembling: else this
// throws OutputInTheWay.
std::vector<Finding> assemble_code_object(const amd::Module& module, std::string& output,
                                          const std::stop_token& stop = {});

struct ClangOptions {
  std::string target;    // as in gfx90a:xnack-
  std::string compiler;  // without one: clang
  std::vector<std::string> arguments;
  std::stop_token stop;
};
// The device code of an OpenCL or HIP file, as text. Throws Error with the compiler's messages if it fails.
std::string compile_to_amd_assembly(const std::string& path, const ClangOptions& options);

}  // namespace warpsmith
