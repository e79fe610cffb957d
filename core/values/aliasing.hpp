// Which accesses cannot touch the same bytes, in any two lanes.
#pragma once

#include "core/values/address_bounds.hpp"

namespace warpsmith {

// Keeps references to its arguments.
class Aliasing {
 public:
  Aliasing(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
           KernelMemo* memo = nullptr);
  // Both are plain loads or stores of one space, and at least one is a store.
  bool may_overlap(uint32_t first, uint32_t second);

 private:
  struct Reach {
    Interval address;
    int64_t bytes = 0;
  };
  const Reach& reach(uint32_t index);

  const Kernel& kernel_;
  const AccessTable& accesses_;
  AddressBounds bounds_;
  std::unordered_map<uint32_t, Reach> reaches_;
};

}  // namespace warpsmith
