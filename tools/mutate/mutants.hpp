// Small changes that weaken the control codes of compiled code.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

struct Mutant {
  std::string change;  // "stall 4->3"
  uint32_t index = 0;
  Instruction instruction;
};

// These three read the code top to bottom, and know nothing of latencies or of the checker.

// Drops the wait at the first use of a loaded value.
std::vector<Mutant> drop_first_waits(const Kernel& kernel);
// Whether the mutant drops a wait that is redundant, since a later load of the same in-order queue is
// awaited.
bool follows_awaited_load(const Kernel& kernel, const Mutant& mutant);
// Lowers the stall between adjacent dependent instructions: by one, or else to 1.
std::vector<Mutant> shorten_dependent_stalls(const Kernel& kernel, bool by_one);
// Every shorter stall, dropped wait, dropped scoreboard and raised DEPBAR count worth a run.
std::vector<Mutant> weaken_everything(const Kernel& kernel);

}  // namespace warpsmith
