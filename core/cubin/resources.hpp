// What a kernel's directives say of the resources that it takes, for the checks.
#pragma once

#include "core/cubin/record.hpp"

namespace warpsmith {

// A number that a directive gives, and where. It is 0 if none does.
struct Stated {
  uint64_t value = 0;
  Range range;
};

struct Resources {
  Stated block_threads;                                   // the launch bounds
  std::optional<std::array<uint32_t, 3>> required_block;  // reqntid
  Stated most_registers;                                  // maxreg_count
  Stated least_registers;                                 // `.min_registers`
  Stated stack_bytes;                                     // with the functions that it calls
  std::optional<int> barriers;                            // `.barriers`
  std::optional<uint64_t> frame_bytes;
  uint64_t bank_bytes = 0;  // of constant bank 0, if it holds more than the parameters
};

// Malformed directives count as absent; read_kernel_directives() reports them.
Resources stated_resources(const Kernel& kernel);
// The directives from which stated_resources() reads the same of a cubin's kernel.
void describe_resources(const KernelRecord& record, uint32_t usual_bank_bytes, Kernel& kernel);

}  // namespace warpsmith
