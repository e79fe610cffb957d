// Opening binaries, and the SASS of CUDA C++ and PTX files. Failures throw Error.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct BinaryKernel {
  std::string id;  // for extract_kernel()
  std::string symbol;
  std::string name;  // demangled
  Arch arch;
  size_t bytes = 0;
  int registers = 0;
};
std::vector<BinaryKernel> list_kernels(const Query& query, const std::string& path, std::optional<Arch> arch);

struct Extraction {
  std::string text;
  std::string file_name;
};
// Every kernel if `id` is empty.
Extraction extract_kernel(const Query& query, const std::string& path, const std::string& id,
                          std::optional<Arch> arch);

// The binary that extracted text says it came from, or empty.
std::string origin_binary(const Document& document);

}  // namespace warpsmith::ide
