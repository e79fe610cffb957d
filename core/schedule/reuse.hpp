// Chooses `.reuse` flags, so that as many sources as possible come from the cache in front of the banks.
#pragma once

#include <vector>

#include "core/analysis/banks.hpp"

namespace warpsmith {

// Each instruction's sources. With `automatic`, `flagged` is what the best flags would be; otherwise it is
// what is written. Named registers need no numbers.
std::vector<BankSources> plan_reuse(const Kernel& kernel, const AccessTable& accesses, bool automatic);

// Bit n is for operand n.
struct ReuseFlags {
  uint16_t chosen_for = 0;  // the sources that are read from a bank
  uint16_t set = 0;
  friend bool operator==(ReuseFlags, ReuseFlags) = default;
};
// `controls` are the kernel's, side by side. They are read only with a memo.
std::vector<ReuseFlags> choose_reuse(const Kernel& kernel, const AccessTable& accesses,
                                     std::span<const Control> controls, KernelMemo* memo);
void set_reuse_flags(Kernel& kernel, std::span<const ReuseFlags> flags, KernelMemo* memo);

// Does both. It replaces the flags of every source that is read from a bank. Others, as on a texture fetch,
// stay.
void flag_reuse(Kernel& kernel, const AccessTable& accesses);

}  // namespace warpsmith
