// Where each branch of a kernel leads, and what to expect of one that loaded data decides.
#pragma once

#include <boost/container/small_vector.hpp>

#include "core/values/trace.hpp"

namespace warpsmith {

// The instructions up to a branch, or up to a place where lanes wait for each other.
struct Stretch {
  enum class Side : uint8_t { either, taken, not_taken };

  uint32_t begin = 0, end = 0;
  uint32_t block = 0;
  FlowKind kind = FlowKind::next;
  bool gathers = false;
  bool if_diverged = false;  // BRA.DIV
  bool outside = false;      // a call to code that the kernel does not hold
  // The stretches that it can jump to. An indirect branch has them in the order of its table.
  boost::container::small_vector<uint32_t, 2> targets;
  uint32_t table_load = no_instruction;  // the LDC that reads that table

  // For a condition that is not known:
  Side usual = Side::either;   // the other side is a slow path, or goes on waiting
  Side leaves = Side::either;  // the side that leaves the loop
  uint32_t at_stake = 0;       // the instructions that it skips
};

const std::vector<Stretch>& stretches_of(const KernelAnalysis& analysis);
// Whether ordinary floats all go one way there: the guard compares a float with a number far from 1, or its
// magnitude with a large one.
bool is_range_check(const KernelAnalysis& analysis, uint32_t branch);

}  // namespace warpsmith
