#include "core/program/copy.hpp"

#include "core/base/cancellation.hpp"

namespace warpsmith {

Kernel copy_of(const Kernel& kernel) {
  // This no longer compiles when a member is added.
  const auto& [name, arch, range, name_range, notation, instructions, labels, parameters, shared_bytes,
               registers, reuse_written, directives, variables, pools, blocks] = kernel;
  Kernel copy{name,         arch,      range,         name_range, notation,  {},    labels, parameters,
              shared_bytes, registers, reuse_written, directives, variables, pools, blocks};
  copy.instructions.reserve(instructions.size());
  for (const Instruction& instruction : instructions) {
    throw_if_cancelled();
    copy.instructions.push_back(instruction);
  }
  return copy;
}

}  // namespace warpsmith
