// nvcc's command line: which flags shape the device code, which name the chips, and which could run a
// program.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"

namespace warpsmith {

// The words of a command or an options file, with quotes and backslashes read as a shell reads them. Nothing
// is expanded. Throws Error at a quote that is not closed.
std::vector<std::string> split_command(std::string_view text);

struct CompilerFlag {
  std::vector<std::string> words;  // for nvcc, with paths made absolute
  bool harmless = false;           // known neither to run a program nor to write a file
  std::vector<std::string> ptxas;  // the same flag for ptxas, if it has one
};

struct CompilerFlags {
  std::vector<CompilerFlag> flags;  // without inputs, outputs, chips, and what only warns or links
  std::vector<Arch> archs;          // from -arch, -code and -gencode
};

// Relative paths start at `folder`. `read_options` gives the text of an options file, from its absolute path.
// Throws Error if a flag lacks its value, or options files name each other without end.
CompilerFlags read_compiler_flags(std::vector<std::string> words, const std::string& folder,
                                  const std::function<std::string(const std::string&)>& read_options);

}  // namespace warpsmith
