// `warpsmith list`: the images and kernels of a binary.
#pragma once

#include <string>

namespace warpsmith {

struct ListOptions {
  std::string file;
  std::string arch;   // --arch: only the cubins of this chip
  bool json = false;  // --json
};

int run_list(const ListOptions& options);

}  // namespace warpsmith
