// What a kernel for one chip may borrow from a later one that also runs its code.
#pragma once

#include "core/base/strings.hpp"
#include "core/isa/arch.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// maxas's kernels go into cubins for sm_50 even where they use the packed atomics of sm_52.
inline bool needs_sm_52(Arch arch, const Instruction& instruction) {
  return arch.sm == 50 && std::ranges::any_of(instruction.modifiers, [](Symbol modifier) {
           return modifier.view().ends_with('2') && equal_ignoring_case(modifier.view(), "F16x2");
         });
}

}  // namespace warpsmith
