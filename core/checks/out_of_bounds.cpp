// An access that faults, or overwrites what is not the kernel's, whenever it runs.
#include <fmt/format.h>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/origin.hpp"
#include "core/cubin/resources.hpp"
#include "core/isa/form.hpp"
#include "core/machine/chip.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/program/linkage.hpp"
#include "core/values/address_bounds.hpp"
#include "core/values/memory_operation.hpp"

namespace warpsmith {
namespace {

struct BoundedAccess {
  const Instruction* instruction = nullptr;
  int8_t operand = 0;
  MemorySpace space = MemorySpace::none;
  Interval address;
  int64_t bytes = 0;

  Place place() const { return instruction->place(instruction->operands[operand].range); }
  int64_t first_end() const { return address.least + bytes; }
  std::string text() const {
    return address.least == address.most ? fmt::format("{:#x}", address.least)
                                         : fmt::format("{:#x} to {:#x}", address.least, address.most);
  }
};

std::vector<BoundedAccess> find_accesses(const KernelAnalysis& analysis) {
  std::vector<BoundedAccess> found;
  std::optional<AddressBounds> bounds;
  const FlowGraph& flow = analysis.flow();
  const AccessTable& accesses = analysis.accesses();
  const PerInstruction memory_of(analysis.memo(), [&](uint32_t index) {
    const Instruction& own = analysis[index];
    return own.guard.never() || own.annotation("reloc") != nullptr
               ? std::nullopt
               : memory_operation(analysis.kernel().arch, own, accesses[index]);
  });
  const std::vector<uint32_t> candidates =
      select_by_form(analysis, [](const Form& form) { return form.has_address; });
  for (size_t at = 0; at < candidates.size(); ++at) {
    if (analysis.memo() == nullptr)
      fetch_operands_ahead(analysis.kernel().instructions, at, candidates.size(),
                           [&](size_t later) { return candidates[later]; });
    const uint32_t index = candidates[at];
    const std::optional<MemoryOperation> memory = memory_of[index];
    if (!memory || !flow.blocks[flow.block_of[index]].reachable) continue;
    if (!bounds) bounds.emplace(analysis.kernel(), accesses, flow, analysis.memo());
    for (const Address& address : memory->addresses) {
      const Interval value = bounds->of(index, address);
      // Of the words in constant memory, only the start of the stack is known to be aligned.
      if ((value.base == 0 || value.on_stack) && (value.aligned_bits > 0 || value.bounded()))
        found.push_back({&analysis[index], address.operand, address.space, value, memory->bytes});
    }
  }
  return found;
}

bool is_misaligned(const BoundedAccess& access) {
  return (access.address.residue & ((1U << std::min(access.address.aligned_bits, 5)) - 1) &
          (access.bytes - 1)) != 0;
}

// A compiler puts dynamic shared memory after the static part, and the cubin does not record that it did.
bool declares_all_shared_memory(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  return kernel.shared_bytes.value_or(0) != 0 && !analysis.text().empty() && !is_function(kernel) &&
         !origin_of(kernel).code && std::ranges::none_of(kernel.directives, [](const Directive& own) {
           return std::ranges::count(own.arguments, "cuda_api_version") != 0;
         });
}

void check_shared(const KernelAnalysis& analysis, const std::vector<BoundedAccess>& accesses,
                  Diagnostics& out) {
  const Kernel& kernel = analysis.kernel();
  const Chip& limits = chip(kernel.arch);
  const int64_t size = kernel.shared_bytes.value_or(0), start = limits.first_shared_address;
  const bool declared = !accesses.empty() && declares_all_shared_memory(analysis);
  // Code that counts from 0 throughout runs, for as long as the driver keeps nothing there.
  const bool from_zero =
      std::ranges::all_of(accesses, [&](const BoundedAccess& own) { return own.first_end() <= size; });
  for (const BoundedAccess& access : accesses) {
    const auto outside = [&] {
      return fmt::format("the address {} lies outside the kernel's shared memory, which is {:#x} to {:#x}",
                         access.text(), start, start + size - 1);
    };
    if (access.first_end() > limits.shared_kb * int64_t{1024}) {
      out.error("out-of-bounds", access.place(),
                fmt::format("the address {} lies past the {} KiB of shared memory that {} has", access.text(),
                            limits.shared_kb, kernel.arch.name()))
          .hazard = true;
    } else if (declared && access.first_end() > start + size) {
      out.error("out-of-bounds", access.place(),
                outside() + "; raise `.shared`, or leave it out if the launch gives the size")
          .hazard = true;
    } else if (declared && access.address.most < start) {
      out.add(from_zero ? Severity::warning : Severity::error, "out-of-bounds", access.place(),
              outside() + "; what lies below is the driver's")
          .hazard = true;
      if (from_zero) return;
    }
  }
}

std::string stack_fault(const BoundedAccess& access, uint64_t reserved) {
  if (access.first_end() > 0)
    return fmt::format(
        "this reaches {} bytes above where the stack starts; the stack grows down, so lower R1 first, and "
        "reserve the room with `.stack`",
        access.first_end());
  // A listing does not say how much it has.
  if (reserved == 0 || -access.address.most <= static_cast<int64_t>(reserved)) return {};
  return fmt::format("this lies {} bytes down the stack, but only {} are reserved", -access.address.most,
                     reserved);
}

}  // namespace

void check_out_of_bounds(const KernelAnalysis& analysis, Diagnostics& out) {
  constexpr int64_t next_block = 1 << 24;  // the shared memory of another block in the cluster
  if (std::ranges::any_of(analysis.kernel().variables,
                          [](const Variable& variable) { return !variable.number; }))
    return;
  std::vector<BoundedAccess> shared;
  std::optional<uint64_t> stack_bytes;
  for (const BoundedAccess& access : find_accesses(analysis)) {
    const Interval& address = access.address;
    if (is_misaligned(access)) {
      out.error(
             "misaligned-address", access.place(),
             fmt::format(
                 "an access of {0} bytes needs an address that is a multiple of {0}, and this one never is",
                 access.bytes))
          .hazard = true;
    } else if (access.space == MemorySpace::shared && !address.on_stack && address.most >= 0 &&
               address.most < next_block) {
      shared.push_back(access);
    } else if (access.space == MemorySpace::local && address.on_stack) {
      if (!stack_bytes) stack_bytes = stated_resources(analysis.kernel()).stack_bytes.value;
      if (std::string fault = stack_fault(access, *stack_bytes); !fault.empty())
        out.error("out-of-bounds", access.place(), std::move(fault)).hazard = true;
    }
  }
  check_shared(analysis, shared, out);
}

}  // namespace warpsmith
