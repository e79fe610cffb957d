#include "server/host/lift_ptx.hpp"

#include "core/cubin/lift.hpp"
#include "server/host/files.hpp"
#include "server/host/ptx_calls.hpp"

namespace warpsmith {

Kernel lift_from_ptx(const Cubin& cubin, size_t index, const std::string& path) {
  Kernel kernel = lift_kernel(cubin, index, Lift::source);
  const auto has_line = [](const Instruction& instruction) {
    return instruction.annotation("loc") != nullptr;
  };
  if (std::ranges::any_of(kernel.instructions, has_line)) {
    add_commented_calls(kernel, MappedFile(path).bytes());
    return kernel;
  }
  for (Instruction& instruction : kernel.instructions) {
    if (const Directive* line = instruction.annotation("ptx_line"))
      instruction.annotations.push_back({Symbol("loc"), {path, line->arguments.at(0)}});
  }
  return kernel;
}

}  // namespace warpsmith
