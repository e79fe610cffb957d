#include "core/values/aliasing.hpp"

#include "core/values/memory_operation.hpp"

namespace warpsmith {

Aliasing::Aliasing(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow, KernelMemo* memo)
    : kernel_(kernel), accesses_(accesses), bounds_(kernel, accesses, flow, memo) {}

const Aliasing::Reach& Aliasing::reach(uint32_t index) {
  const auto [found, added] = reaches_.try_emplace(index);
  if (!added) return found->second;
  const Instruction& instruction = kernel_.instructions[index];
  Operation operation;
  if (instruction.annotation("reloc") == nullptr)
    decode_memory_operation(kernel_.arch, instruction, accesses_[index], operation);
  if (operation.memory && operation.memory->addresses.size() == 1)
    found->second = {bounds_.of(index, operation.memory->addresses[0]), operation.memory->bytes};
  return found->second;
}

bool Aliasing::may_overlap(uint32_t first, uint32_t second) {
  // The author promises that nothing writes what such a load reads.
  const auto reads_constant = [&](uint32_t index) {
    return kernel_.instructions[index].has_modifier("CONSTANT");
  };
  if (reads_constant(first) || reads_constant(second)) return false;
  const Reach &a = reach(first), &b = reach(second);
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
