// A listing, or any source with no annotations, does not say what points at its instructions. The records of
// the code that it replaces are carried over to the instructions that are still there.
#pragma once

#include "core/cubin/record.hpp"

namespace warpsmith {

// Whether an instruction now stands elsewhere, as opposed to some being replaced where they stand.
bool code_moves(Arch arch, std::string_view old_code, std::string_view code);

// Adds to `record`, which has the kernel's code, the records of `old`. Reports those that cannot follow.
// Code that has little in common with the old, as in a stub, gets none.
void carry_records(const Kernel& kernel, std::string_view old_code, const KernelRecord& old,
                   KernelRecord& record, Diagnostics& out);

}  // namespace warpsmith
