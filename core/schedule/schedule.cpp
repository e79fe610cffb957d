#include "core/schedule/schedule.hpp"

#include "core/codec/codec.hpp"
#include "core/schedule/allocate.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/order.hpp"
#include "core/schedule/overlaps.hpp"
#include "core/schedule/reuse.hpp"

namespace warpsmith {
namespace {

bool is_missing(const Instruction& instruction) {
  return instruction.control_origin == ControlOrigin::missing;
}

// Names are scheduled before they get numbers, so that sharing a register holds nothing back. If the new
// order has too many live at once, the written order decides the numbers instead.
void order_and_allocate(Kernel& kernel, const ScheduleOptions& options, AllocationOptions allocating,
                        Diagnostics* out) {
  std::string trace;
  const auto order = [&] {
    trace.clear();
    return kernel.blocks.empty() ? Reordering{} : schedule_blocks(kernel, options.trace ? &trace : nullptr);
  };
  for (const RegisterFile file : small_files) {
    if (!needs_numbers(kernel, file)) continue;
    const Allocation allocation = allocate_registers(kernel, {.file = file});
    if (out) report_allocated_overlaps(kernel, allocation, *out);
    apply(allocation, kernel);
  }
  const Reordering reordering = order();
  if (needs_numbers(kernel, RegisterFile::general)) {
    Allocation allocation = allocate_registers(kernel, allocating);
    const bool again = !allocation.overlaps.empty() && !kernel.blocks.empty();
    if (again) {
      undo(kernel, reordering);
      allocation = allocate_registers(kernel, allocating);
    }
    if (out) report_allocated_overlaps(kernel, allocation, *out);
    apply(allocation, kernel);
    if (again) order();
  }
  if (options.trace) *options.trace += trace;
}

void work_out_controls(Kernel& kernel) {
  std::vector<Editability> editability(kernel.instructions.size(), Editability::kept);
  for (const ScheduleBlock& block : kernel.blocks) {
    std::fill(editability.begin() + block.span.begin, editability.begin() + block.span.end,
              Editability::extended);
  }
  for (size_t index = 0; index < editability.size(); ++index) {
    if (is_missing(kernel.instructions[index])) editability[index] = Editability::open;
  }
  const std::vector<int32_t> former = assign_controls(kernel, editability);
  for (size_t index = 0; index < former.size(); ++index) {
    if (former[index] >= 0 && editability[former[index]] != Editability::kept) {
      kernel.instructions[index].control_origin = ControlOrigin::worked_out;
    }
  }
}

}  // namespace

void schedule_kernel(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  const bool reuse = options.automatic_reuse && !kernel.reuse_written;
  const bool controls = !kernel.blocks.empty() || std::ranges::any_of(kernel.instructions, is_missing);
  if (kernel.instructions.empty() || (!reuse && !controls && kernel.variables.empty())) return;

  Diagnostics encoding;
  encode_kernel(kernel, encoding);
  // What an unreadable line does is not known, and so neither is what is live.
  Diagnostics* reports = encoding.has_errors() ? nullptr : &out;
  if (reports) report_fixed_overlaps(kernel, out);
  if (controls) start_controls(kernel);
  order_and_allocate(kernel, options, {.banks = options.bank_aware, .automatic_reuse = reuse}, reports);
  if (controls) work_out_controls(kernel);
  if (reuse) flag_reuse(kernel, AccessTable(kernel));
}

}  // namespace warpsmith
