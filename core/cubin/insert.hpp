// The steps that inserting and assembling share.
#pragma once

#include "core/cubin/cubin_writer.hpp"
#include "core/cubin/directives.hpp"

namespace warpsmith {

// Assembling is inserting into a new cubin whose kernels are empty.
enum class Goal { insert, assemble };

// An error about the kernel as a whole.
Diagnostic& kernel_error(const Kernel& kernel, std::string_view code, std::string message, Diagnostics& out);
// Reports each symbol of `pointers` that the cubin lacks.
void check_symbols(const CubinIndex& index, const std::vector<Pointer>& pointers, Range range, Goal goal,
                   Diagnostics& out);
// Completes the source's record with the code and what follows from it, and stores it in place of kernel
// `at`, unless it reports an error.
void replace_kernel(const CubinIndex& index, size_t at, const Kernel& kernel, KernelSource source, Goal goal,
                    CubinWriter& writer, Diagnostics& out);

}  // namespace warpsmith
