// The directives and annotations that the cubin layer defines, and what a source says through them.
#pragma once

#include "core/cubin/origin.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {

// What a kernel's text says, with labels resolved. The record has no code, and nothing that is derived from
// it.
struct KernelSource {
  KernelRecord record;
  std::optional<size_t> image;  // from 1
  KernelOrigin origin;
  bool relocatable = false;
  bool pad = true;
  std::map<uint32_t, uint32_t> parameter_flags;  // by the parameter's number
  // It has neither annotations nor symbols, as a listing or a handwritten kernel.
  bool bare = true;
  bool rests_on_code = false;  // it names a register that had to be looked for among the instructions
};

// The instructions must have their offsets.
KernelSource read_kernel_directives(const Kernel& kernel, Diagnostics& out);
ModuleRecord read_program_directives(const std::vector<Directive>& directives, Diagnostics& out);
// The number in the kernel's `.image`, if it has a valid one.
std::optional<size_t> image_number(const Kernel& kernel);

}  // namespace warpsmith
