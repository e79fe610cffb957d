#include "core/schedule/schedule.hpp"

#include <numeric>
#include <utility>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/parallel_work.hpp"
#include "core/codec/codec.hpp"
#include "core/cost/cost.hpp"
#include "core/program/copy.hpp"
#include "core/schedule/allocate.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/order.hpp"
#include "core/schedule/overlaps.hpp"
#include "core/schedule/reuse.hpp"

namespace warpsmith {
namespace {

constexpr size_t worth_a_thread = 256;  // instructions

// Whether some block has more general names live at once than any chip has registers. Finding that out by
// allocating them would take quadratic time.
bool is_overcrowded(const Kernel& kernel) {
  if (kernel.variables.size() <= Register::constant) return false;
  const AccessTable accesses(kernel);
  std::vector<int> changes(kernel.instructions.size());
  std::vector<int64_t> counted_to(kernel.variables.size(), -1);
  for (const ScheduleBlock& block : kernel.blocks) {
    for (uint32_t index = block.span.begin; index < block.span.end; ++index) {
      for (const Access& access : accesses[index]) {
        const Location location = location_of(kernel, access);
        if (!is_variable(location) || access.first.file != RegisterFile::general) continue;
        int64_t& from = counted_to[location - first_variable_location];
        if (!access.write && from >= block.span.begin) {
          ++changes[from];
          --changes[index];
        }
        if (access.write || from >= block.span.begin) from = index;
      }
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes) > Register::constant;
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
  // Unless it `must`, it leaves the kernel alone if names would overlap.
  const auto allocate = [&](AllocationOptions how, bool must) {
    const KernelAnalysis analysis(kernel);
    const Allocation allocation = allocate_registers(analysis, how);
    if (!must && !allocation.overlaps.empty()) return false;
    if (out) report_allocated_overlaps(analysis, allocation, *out);
    apply(allocation, kernel);
    return true;
  };
  for (const RegisterFile file : small_files) {
    if (needs_numbers(kernel, file)) allocate({.file = file}, true);
  }
  const Reordering reordering = order();
  if (needs_numbers(kernel, RegisterFile::general) &&
      (is_overcrowded(kernel) || !allocate(allocating, kernel.blocks.empty()))) {
    undo(kernel, reordering);
    allocate(allocating, true);
    order();
  }
  if (options.trace) *options.trace += trace;
}

struct WorkedOut {
  std::vector<Control> controls;
  std::vector<bool> open;  // the lines that had no control code
};

WorkedOut work_out_controls(Kernel& kernel, KernelMemo* memo) {
  std::vector<Editability> editability(kernel.instructions.size(), Editability::kept);
  for (const ScheduleBlock& block : kernel.blocks) {
    std::fill(editability.begin() + block.span.begin, editability.begin() + block.span.end,
              Editability::extended);
  }
  for (const uint32_t index : open_lines(kernel, memo)) editability[index] = Editability::open;
  const std::vector<int32_t> former = assign_controls(kernel, editability, Bounds::safe, memo);
  WorkedOut result{std::vector<Control>(former.size()), std::vector<bool>(former.size())};
  for (size_t index = 0; index < former.size(); ++index) {
    Instruction& instruction = kernel.instructions[index];
    const Editability own = former[index] < 0 ? Editability::kept : editability[former[index]];
    if (own != Editability::kept) instruction.control_origin = ControlOrigin::worked_out;
    result.controls[index] = instruction.control;
    result.open[index] = own == Editability::open;
  }
  return result;
}

WorkedOut written_controls(const Kernel& kernel) {
  WorkedOut result{std::vector<Control>(kernel.instructions.size())};
  std::ranges::transform(kernel.instructions, result.controls.begin(), &Instruction::control);
  return result;
}

void fill_in(Kernel& kernel, const ScheduleOptions& options, bool controls, Diagnostics* reports) {
  const bool reuse = options.automatic_reuse && !kernel.reuse_written;
  order_and_allocate(kernel, options, {.banks = options.bank_aware, .automatic_reuse = reuse}, reports);
  WorkedOut own = controls ? work_out_controls(kernel, options.memo) : written_controls(kernel);
  if (!reuse) return;
  const std::shared_ptr<const AccessTable> accesses = shared_accesses(kernel, options.memo);
  std::vector<ReuseFlags> flags = choose_reuse(kernel, *accesses, own.controls, options.memo);
  if (let_other_warps_in(kernel, own.controls, own.open, flags, options.memo))
    flags = choose_reuse(kernel, *accesses, own.controls, options.memo);
  set_reuse_flags(kernel, flags, options.memo);
}

std::vector<uint32_t> loop_cycles(const Kernel& kernel) {
  const KernelAnalysis analysis(kernel);
  std::vector<uint32_t> cycles(analysis.flow().loops.size());
  for (int loop = 0; loop < std::ssize(cycles); ++loop) cycles[loop] = time_of_loop(analysis, loop).cycles;
  return cycles;
}

// An order is chosen before there are registers and scoreboards, which may then spoil it. So the result is
// compared with the written order, and the blocks of a loop that got slower keep that.
void fill_in_and_keep_loops_fast(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  const FlowGraph flow = build_flow(kernel);
  const auto loop_of = [&](const ScheduleBlock& block) {
    return block.span.begin < block.span.end ? flow.blocks[flow.block_of[block.span.begin]].loop : -1;
  };
  if (std::ranges::all_of(kernel.blocks, [&](const ScheduleBlock& block) { return loop_of(block) < 0; }))
    return fill_in(kernel, options, true, &out);
  const Kernel start = copy_of(kernel);
  const auto with_written_order = [&](auto keeps) -> std::optional<Kernel> {
    Kernel own = copy_of(start);
    for (ScheduleBlock& block : own.blocks) {
      if (loop_of(block) >= 0 && keeps(loop_of(block))) block.ordered = {block.span};
    }
    Diagnostics faults;
    ScheduleOptions untraced = options;
    untraced.trace = nullptr;
    fill_in(own, untraced, true, &faults);
    return faults.has_errors() ? std::nullopt : std::optional(std::move(own));
  };
  std::optional<Kernel> written;
  std::vector<uint32_t> first, goal;
  const auto make = [&](size_t item) -> std::function<void()> {
    if (item == 0) {
      fill_in(kernel, options, true, &out);
      if (!out.has_errors()) first = loop_cycles(kernel);
    } else {
      written = with_written_order([](int) { return true; });
      if (written) goal = loop_cycles(*written);
    }
    return [] {};
  };
  run_in_order(2, make, start.instructions.size() < worth_a_thread ? 1 : 2);

  const auto has_moved = [&](const ScheduleBlock& block) {
    const auto lines =
        std::span(kernel.instructions).subspan(block.span.begin, block.span.end - block.span.begin);
    return !std::ranges::is_sorted(lines, {}, [](const Instruction& own) { return own.offset; });
  };
  const auto reaches_goal = [&](const std::vector<uint32_t>& cycles) {
    return std::ranges::equal(cycles, goal, std::less_equal());
  };
  if (first.size() != flow.loops.size() || goal.size() != first.size() || reaches_goal(first) ||
      std::ranges::none_of(kernel.blocks, has_moved))
    return;
  std::optional<Kernel> mixed = with_written_order([&](int loop) { return first[loop] > goal[loop]; });
  kernel = std::move(mixed && reaches_goal(loop_cycles(*mixed)) ? *mixed : *written);
  if (options.trace != nullptr)
    *options.trace +=
        "// With its registers and barriers a loop came out slower, so its blocks keep the written order.\n";
}

}  // namespace

void schedule_kernel(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  const bool reuse = options.automatic_reuse && !kernel.reuse_written;
  const bool controls = !kernel.blocks.empty() || !open_lines(kernel, options.memo).empty();
  if (kernel.instructions.empty() || (!reuse && !controls && kernel.variables.empty())) return;

  Diagnostics encoding;
  encode_changes(kernel, options.memo, encoding);
  // What an unreadable line does is not known, and so neither is what is live.
  Diagnostics* reports = encoding.has_errors() ? nullptr : &out;
  if (reports && options.least != Severity::error) report_fixed_overlaps(kernel, out);
  if (controls) start_controls(kernel, options.memo);
  // Sources for the chips with dual issue come from maxas, whose authors count on its order.
  if (reports != nullptr && !kernel.blocks.empty() && !chip(kernel.arch).dual_issue)
    fill_in_and_keep_loops_fast(kernel, options, out);
  else
    fill_in(kernel, options, controls, reports);
}

}  // namespace warpsmith
