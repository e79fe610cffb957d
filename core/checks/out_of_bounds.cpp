// An access that faults, or overwrites what is not the kernel's, whenever it runs.
#include <fmt/format.h>

#include "core/analysis/flow.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/origin.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"
#include "core/values/address_bounds.hpp"

namespace warpsmith {
namespace {

std::string place_text(const Interval& address) {
  return address.least == address.most ? fmt::format("{:#x}", address.least)
                                       : fmt::format("{:#x} to {:#x}", address.least, address.most);
}

// A compiler puts dynamic shared memory after the static part, and the cubin does not record that it did.
bool declares_all_shared_memory(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  return kernel.shared_bytes.value_or(0) != 0 && !analysis.text().empty() && !is_function(kernel) &&
         !origin_of(kernel).code && std::ranges::none_of(kernel.directives, [](const Directive& own) {
           return std::ranges::count(own.arguments, "cuda_api_version") != 0;
         });
}

std::string shared_fault(const KernelAnalysis& analysis, const Interval& address, int64_t bytes) {
  constexpr int64_t next_block = 1 << 24;  // of the cluster
  const Kernel& kernel = analysis.kernel();
  const Chip& limits = chip(kernel.arch);
  const int64_t start = limits.first_shared_address, end = start + kernel.shared_bytes.value_or(0);
  if (address.on_stack || address.most < 0 || address.most >= next_block) return {};
  if (address.least + bytes > limits.shared_kb * int64_t{1024})
    return fmt::format("the address {} lies past the {} KiB of shared memory that {} has",
                       place_text(address), limits.shared_kb, kernel.arch.name());
  if ((address.most >= start && address.least + bytes <= end) || !declares_all_shared_memory(analysis))
    return {};
  return fmt::format("the address {} lies outside the kernel's shared memory, which is {:#x} to {:#x}{}",
                     place_text(address), start, end - 1,
                     address.most < start
                         ? "; what lies below is the driver's"
                         : "; raise `.shared`, or leave it out if the launch gives the size");
}

std::string stack_fault(const Kernel& kernel, const Interval& address, int64_t bytes) {
  if (!address.on_stack) return {};
  if (address.least + bytes > 0)
    return fmt::format(
        "this reaches {} bytes above where the stack starts; the stack grows down, so lower R1 first, and "
        "reserve the room with `.stack`",
        address.least + bytes);
  const uint64_t reserved = stated_resources(kernel).stack_bytes.value;
  // A listing does not say how much it has, and a frame that is too large is over-limit's business.
  if (reserved == 0 || -address.most <= static_cast<int64_t>(reserved)) return {};
  return fmt::format("this lies {} bytes down the stack, but only {} are reserved", -address.most, reserved);
}

}  // namespace

void check_out_of_bounds(const KernelAnalysis& analysis, Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  if (std::ranges::any_of(kernel.variables, [](const Variable& variable) { return !variable.number; }))
    return;
  std::optional<AddressBounds> bounds;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& instruction = analysis[index];
    if (instruction.form == nullptr || std::ranges::none_of(instruction.operands, [](const Operand& own) {
          return own.is_address() && own.space != "c";
        }))
      continue;
    if (instruction.guard.never() || !analysis.flow().blocks[analysis.flow().block_of[index]].reachable ||
        instruction.annotation("reloc") != nullptr)
      continue;
    const Operation operation = decode_operation(kernel.arch, instruction, analysis.accesses()[index]);
    if (!operation.memory) continue;
    if (!bounds) bounds.emplace(analysis);
    const int64_t bytes = operation.memory->bytes;
    for (const Address& address : operation.memory->addresses) {
      const Interval value = bounds->of(index, address);
      const Place place = instruction.place(instruction.operands[address.operand].range);
      const uint32_t spare = value.residue & ((1U << std::min(value.aligned_bits, 5)) - 1) & (bytes - 1);
      if (spare != 0) {
        out.error(
               "misaligned-address", place,
               fmt::format(
                   "an access of {0} bytes needs an address that is a multiple of {0}, and this one never is",
                   bytes))
            .hazard = true;
      } else if (value.bounded()) {
        const std::string fault = address.space == MemorySpace::shared  ? shared_fault(analysis, value, bytes)
                                  : address.space == MemorySpace::local ? stack_fault(kernel, value, bytes)
                                                                        : "";
        if (!fault.empty()) out.error("out-of-bounds", place, fault).hazard = true;
      }
    }
  }
}

}  // namespace warpsmith
