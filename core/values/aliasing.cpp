#include "core/values/aliasing.hpp"

namespace warpsmith {

Aliasing::Aliasing(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow, KernelMemo* memo)
    : kernel_(kernel), bounds_(kernel, accesses, flow, memo), places_(kernel.instructions.size()) {}

Aliasing::Reach Aliasing::reach(uint32_t index) {
  if (places_[index] != 0) return reaches_[places_[index] - 1];
  const Instruction& instruction = kernel_.instructions[index];
  Reach& own = reaches_.emplace_back(Reach{.is_constant = instruction.has_modifier("CONSTANT")});
  places_[index] = reaches_.size();
  if (own.is_constant || instruction.annotation("reloc") != nullptr) return own;
  if (const auto memory = bounds_.memory_of(index); memory && memory->addresses.size() == 1)
    own = {bounds_.of(index, memory->addresses[0]), memory->bytes};
  return own;
}

bool Aliasing::may_overlap(uint32_t first, uint32_t second) {
  const Reach a = reach(first), b = reach(second);
  if (a.is_constant || b.is_constant) return false;
  if (a.bytes == 0 || b.bytes == 0 || a.address.base != b.address.base) return true;
  // Above 24 bits a shared address names a block of the cluster, which may be this one.
  const auto in_window = [](const Interval& own) {
    return own.bounded() && own.least > -(1 << 23) && own.most < 1 << 23;
  };
  if (in_window(a.address) && in_window(b.address) &&
      (a.address.most + a.bytes <= b.address.least || b.address.most + b.bytes <= a.address.least))
    return false;
  const uint32_t period = 1U << std::min({a.address.aligned_bits, b.address.aligned_bits, 24});
  const int64_t ahead = (b.address.residue - a.address.residue) % period;
  return ahead < a.bytes || ahead + b.bytes > period;
}

}  // namespace warpsmith
