// Tells the changes that can only spoil data from those that might fault or hang a GPU.
#pragma once

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"
#include "tools/mutate/mutants.hpp"

namespace warpsmith {

// The kernel cut down to the registers that addresses and branches depend on. A change is harmless if this
// stays free of hazards at the scheduler's safe latencies, whatever it does to the rest.
class Skeleton {
 public:
  Skeleton(const Kernel& kernel, const FlowGraph& flow);

  bool is_harmed_by(const Mutant& mutant);
  void apply(const Mutant& mutant);

 private:
  int harm() const;

  const FlowGraph& flow_;
  Kernel bare_;
  AccessTable accesses_;
  int unchanged_;
};

}  // namespace warpsmith
