// Everything that an author may leave open: order, register numbers, control codes and reuse flags.
#pragma once

#include <string>

#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;

struct ScheduleOptions {
  bool automatic_reuse = true;      // false for --noreuse; Kernel::reuse_written has the same effect
  bool bank_aware = true;           // false takes the first free register, for comparison
  std::string* trace = nullptr;     // receives comment lines that explain each pick, for `pre --debug`
  KernelMemo* memo = nullptr;       // call unschedule() before the kernel is changed
  Severity least = Severity::hint;  // milder faults need not be looked for
};

// Call it once names are bound, and before the final encode_kernel(). Afterwards
//  - each used variable has its `number`, and each term that names it has that number in `reg`;
//  - the instructions of each block stand in their new order, with labels and blocks adjusted;
//  - no control code is `missing`. What was chosen or changed is `worked_out`;
//  - an added NOP has the `source` of the instruction that it precedes, with an empty `opcode`.
// An instruction that cannot be encoded is left for encode_kernel() to report, and nothing moves across it.
// Reports register-overlap and out-of-registers. A kernel that leaves nothing open costs one quick scan.
void schedule_kernel(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out);

}  // namespace warpsmith
