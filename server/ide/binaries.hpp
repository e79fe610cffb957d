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

// What the comments at the top of extracted text say. Any of it may be empty.
struct Provenance {
  std::string binary;
  std::string compiled;              // a .cu or .ptx file
  std::vector<std::string> sources;  // the files that `.loc` names
};
Provenance provenance(const Document& document);
// The path of a file that `.loc` names. One that the text does not list is taken to lie beside it.
std::string full_path(const Document& document, const Provenance& origin, const std::string& name);

}  // namespace warpsmith::ide
