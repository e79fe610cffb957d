// The directives that say what a cubin records of a kernel, as far as that is neither usual nor follows from
// its code.
#pragma once

#include "core/cubin/code_facts.hpp"

namespace warpsmith {

Directive attribute_directive(const Attribute& attribute);
// Register and barrier counts, attributes and the details of parameters.
void describe_kernel(const CubinIndex& index, size_t at, const KernelRecord& record, const CodeFacts& facts,
                     Kernel& kernel);

}  // namespace warpsmith
