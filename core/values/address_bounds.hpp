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
  std::shared_ptr<const MemoryOperation> memory_of(uint32_t index) const {
    return operation_at_(index).memory;
  }

 private:
  // The one instruction whose result a read by that one can get, if there is one.
  std::optional<uint32_t> writer_of(uint32_t index, const Access& read) const;
  Interval read(uint32_t index, const Input& source, int depth);
  Interval result(uint32_t index, int depth);
  Interval compute(uint32_t index, const Operation& operation, int depth);

  const Kernel& kernel_;
  const AccessTable& accesses_;
  std::function<Operation(uint32_t)> operation_at_;
  const FlowGraph& flow_;
  std::vector<uint32_t> unknown_;  // the instructions that may write anything
  bool hidden_writes_ = false;
  // 0 for none, or else its instruction, counted from 1, above these two bits.
  using Write = uint32_t;
  static constexpr Write repeated = 1;    // the register has an earlier write
  static constexpr Write later_part = 2;  // it is not the first register of the result
  static constexpr Write one_instruction = 4;
  std::vector<Write> before_;     // by access: the last write above it
  std::vector<Write> last_;       // by location
  std::vector<uint32_t> places_;  // by instruction: of its result in `results_`, from 1
  std::vector<Interval> results_;
};

}  // namespace warpsmith
