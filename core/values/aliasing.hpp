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
    bool is_constant = false;  // the author promises that nothing writes what it reads
  };
  Reach reach(uint32_t index);

  const Kernel& kernel_;
  AddressBounds bounds_;
  std::vector<uint32_t> places_;  // by instruction: in `reaches_`, from 1
  std::vector<Reach> reaches_;
};

}  // namespace warpsmith
