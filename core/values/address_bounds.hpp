// What is certain of an address for any launch and any data. It looks only at straight code and at registers
// that are written once, so it is cheap enough for every keystroke.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith {

// The numbers from `least` to `most` that are `residue` modulo 2^`aligned_bits`.
struct Interval {
  int64_t least = INT32_MIN, most = UINT32_MAX;
  uint32_t residue = 0;
  int aligned_bits = 0;
  // Where it is not 0, all of that is counted from a word of constant bank 0, the one at `base` - 1.
  uint32_t base = 0;
  bool on_stack = false;  // that word is where the stack pointer starts

  bool bounded() const { return least > INT32_MIN && most < UINT32_MAX; }
};

class AddressBounds {
 public:
  // Named registers need no numbers.
  AddressBounds(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                KernelMemo* memo = nullptr);
  // Of the lower word of an address of that instruction.
  Interval of(uint32_t index, const Address& address);

 private:
  Interval read(uint32_t index, const Input& source, int depth);
  Interval result(uint32_t index, int depth);
  Interval compute(uint32_t index, const Operation& operation, int depth);

  const Kernel& kernel_;
  const AccessTable& accesses_;
  std::function<Operation(uint32_t)> operation_at_;
  std::vector<uint32_t> writers_;  // by access: the one instruction whose result it can read, if there is one
  std::vector<uint32_t> places_;   // by instruction: of its result in `results_`, from 1
  std::vector<Interval> results_;
};

}  // namespace warpsmith
