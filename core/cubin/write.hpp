// From encoded kernels to a cubin. Kernels must have been through encode_kernel() with no error, and have
// their control codes and reuse flags. The closing self-branch and padding are added where they are missing,
// and the counts of registers and barriers follow the code. Once an error is reported, the result is empty.
#pragma once

#include <string>

#include "core/cubin/cubin.hpp"

namespace warpsmith {

// Both report directives and annotations that are unknown or malformed, or name a label that does not exist.
// The kernel need only have been through encode_kernel(), errors or not. The first returns whether there
// is no fault, and can be none while the labels and the instructions that have to do with them or have
// annotations stay.
bool check_kernel_directives(const Kernel& kernel, Diagnostics& out);
void check_program_directives(const std::vector<Directive>& directives, Diagnostics& out);

// A complete cubin from the program alone. Its kernels must have names and share one architecture.
std::string assemble_cubin(const Program& program, Diagnostics& out);

// `target` with each kernel of the program in place of the one of the same name. It reports a missing kernel,
// another chip, other parameters, and offsets that cannot follow the edit. Unchanged kernels change no byte.
std::string insert_kernels(const Cubin& target, const Program& program, Diagnostics& out);

// The register count that a cubin must record for the kernel's code, whatever `.registers` says.
int registers_needed(const Kernel& kernel);

}  // namespace warpsmith
