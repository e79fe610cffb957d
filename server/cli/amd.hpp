// check, fix, assemble and extract for AMD GPU assembly.
#pragma once

#include "core/amd/check.hpp"
#include "server/cli/frame.hpp"

namespace warpsmith {

// Whether it is an ELF file for the machine EM_AMDGPU.
inline bool is_amd_binary(std::string_view bytes) {
  return bytes.starts_with("\177ELF") && bytes.size() > 19 && bytes[18] == '\xe0' && bytes[19] == 0;
}
// By its content, or by --arch if that says nothing.
bool is_amd_source(std::string_view text, const SourceArguments& arguments);

// Reads the file as its project says, and expands its macros.
std::unique_ptr<const amd::Module> load_amd(SourceFile file, const SourceArguments& arguments);
// The assembly of an OpenCL or HIP file.
SourceFile compile_amd_input(const std::string& path, const SourceArguments& source,
                             const CompilerArguments& compiler);

// As run_fix() and run_assemble().
int fix_amd(const SourceFile& file, const std::string& output, const SourceArguments& arguments);
int assemble_amd(SourceFile file, std::string output, const SourceArguments& arguments);

}  // namespace warpsmith
