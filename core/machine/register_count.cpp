#include "core/machine/register_count.hpp"

#include "core/machine/chip.hpp"

namespace warpsmith {

int registers_reached(std::span<const Access> accesses) {
  int count = 0;
  for (const Access& access : accesses) {
    const int is_general = static_cast<int>(access.first.file == RegisterFile::general);
    count = std::max(count, is_general * (access.first.number + access.count));
  }
  return count;
}

// ptxas counts R0 and R1 even where they are not used.
int registers_needed(Arch arch, int reached) { return std::max(reached, 2) + chip(arch).reserved_registers; }

int registers_needed(const Kernel& kernel) {
  int reached = 0;
  AccessRoom room;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.form != nullptr)
      reached = std::max(reached, registers_reached(put_accesses(instruction, room)));
  }
  return registers_needed(kernel.arch, reached);
}

}  // namespace warpsmith
