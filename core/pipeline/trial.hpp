// Tries out a change of registers: schedules, encodes and checks the changed kernel, and compares it with
// the one that it came from.
#pragma once

#include <set>
#include <string>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

// Keeps a reference to the analysis.
class Trial {
 public:
  explicit Trial(const KernelAnalysis& original);

  // A copy to change. What the scheduler had worked out is open again, and the order is settled. Each
  // instruction's `source.line` is its index plus 1, by which the result is compared; one that is added has
  // 0.
  Kernel start() const;

  struct Outcome {
    std::string fault;  // the first error or hazard that the original does not have there, as a clause
    std::set<uint32_t> doubted;     // the original's instructions that still have a doubtful hazard
    std::vector<int> conflicts;     // by instruction of the original: the cycles that banks cost
    int64_t weighed_conflicts = 0;  // their sum, with loops counting more
  };
  // Every register of `changed` has its number.
  Outcome run(Kernel changed) const;
  const Outcome& unchanged() const { return unchanged_; }

 private:
  using Faults = std::set<std::pair<uint32_t, std::string_view>>;  // by `source.line` and code
  Outcome run(Kernel kernel, Faults& faults) const;

  const KernelAnalysis& original_;
  Faults known_;
  Outcome unchanged_;
};

}  // namespace warpsmith
