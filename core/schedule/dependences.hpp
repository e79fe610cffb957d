// What must stay in order within a schedule block, and how far apart.
#pragma once

#include <vector>

#include "core/analysis/flow.hpp"
#include "core/analysis/locations.hpp"
#include "core/machine/traits.hpp"
#include "core/values/aliasing.hpp"

namespace warpsmith {

enum class Reason : uint8_t { value, overwrite, memory, scoreboard, queue, ordered, pinned };

struct Dependent {
  uint32_t node = 0;
  uint16_t cycles = 0;  // that stall counts must cover
  uint16_t expected =
      0;                 // that will probably pass; more than `cycles` where a scoreboard is to be worked out
  uint16_t urgency = 0;  // more than `expected` where the author's scoreboard will be waited for
  Reason reason = Reason::value;
};

struct BlockLine {
  const Instruction* instruction = nullptr;
  const Traits* kind = nullptr;
  std::vector<Dependent> dependents;  // all later in the source
  uint32_t predecessors = 0;
  uint8_t least_stall = 0;  // 0 if it may be the first of a pair
  // Asked for by the code around the block: the first cycle in which it may issue, and the cycles from its
  // issue to the block's end.
  int release = 0;
  int tail = 0;
};

// Builds one graph for each block of a kernel, in source order.
class DependenceFinder {
 public:
  DependenceFinder(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                   KernelMemo* memo);

  // The places of the block and of the code around it that bears on its graph. `order` says which instruction
  // stands in each place, and the code after the block is looked at up to `limit`.
  InstructionSpan context(const ScheduleBlock& block, const std::vector<uint32_t>& order,
                          uint32_t limit) const;

  // What was asked about two accesses of a block, by their nodes. Any code of the kernel may bear on it.
  struct Overlap {
    uint32_t first = 0;
    uint32_t second = 0;
    bool possible = false;
  };
  // BlockLine n is the instruction `block.span.begin + n`.
  std::vector<BlockLine> graph(const ScheduleBlock& block, const std::vector<uint32_t>& order,
                               InstructionSpan context, std::vector<Overlap>& asked) const;
  bool may_overlap(uint32_t first, uint32_t second) const;

  // A written wait makes an access of an earlier instruction safe to follow.
  struct Awaited {
    uint32_t waiter = 0;
    Location first = 0;
    uint8_t count = 1;
    bool write = false;
  };
  std::span<const Awaited> awaited_in(InstructionSpan span) const;

 private:
  int stall_of(uint32_t index) const;

  const Kernel& kernel_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  KernelMemo* memo_;
  mutable std::optional<Aliasing> aliasing_;  // made when first needed
  std::vector<Awaited> awaited_;              // by waiter
};

}  // namespace warpsmith
