// A seeded sample of the kernels in many cubins.
#pragma once

#include <span>

#include "core/cubin/lift.hpp"
#include "core/isa/chip_range.hpp"
#include "server/host/files.hpp"

namespace warpsmith {

// Calls `visit(path, kernel)` for each kernel of the cubins that `arguments` name. Of those after
// `--one-in N`, only about one kernel in N is taken, by a hash of its name.
template <class Visit>
void for_each_sampled_kernel(std::span<char*> arguments, Lift depth, Visit visit) {
  uint32_t one_in = 1;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view path = arguments[i];
    if (path == "--one-in" && i + 1 < arguments.size()) {
      one_in = std::max(1, leading_number(arguments[++i]));
      continue;
    }
    const MappedFile file{std::string(path)};
    const Cubin cubin(file.bytes());
    for (size_t number = 0; number < cubin.kernels().size(); ++number) {
      uint32_t hash = 2166136261U;  // FNV-1a
      for (const unsigned char letter : cubin.kernels()[number].name) hash = (hash ^ letter) * 16777619U;
      if ((hash >> 8) % one_in == 0) visit(path, lift_kernel(cubin, number, depth));
    }
  }
}

}  // namespace warpsmith
