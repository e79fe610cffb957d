// The errors in what nvcc, its host compiler and ptxas print.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct CompilerMessage {
  std::string path;
  uint32_t line = 0;  // from 1
  std::string text;
};

// Those that name a line.
std::vector<CompilerMessage> compiler_errors(std::string_view output);

}  // namespace warpsmith
