#include "core/schedule/schedule.hpp"

#include <utility>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/base/parallel_work.hpp"
#include "core/codec/codec.hpp"
#include "core/cost/cost.hpp"
#include "core/program/copy.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/kernel_digests.hpp"
#include "core/schedule/order_and_allocate.hpp"
#include "core/schedule/overlaps.hpp"
#include "core/schedule/reuse.hpp"

namespace warpsmith {
namespace {

constexpr size_t worth_a_thread = 256;  // instructions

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
  for (size_t index = 0; index < editability.size(); ++index) {
    fetch_ahead(kernel.instructions, index);
    if (kernel.instructions[index].control_origin == ControlOrigin::missing)
      editability[index] = Editability::open;
  }
  const std::vector<int32_t> former = assign_controls(kernel, editability, Bounds::safe, memo);
  WorkedOut result{std::vector<Control>(former.size()), std::vector<bool>(former.size())};
  for (size_t index = 0; index < former.size(); ++index) {
    fetch_ahead(kernel.instructions, index);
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

// The blocks with the numbers `kept` keep their written order.
void fill_in(Kernel& kernel, const ScheduleOptions& options, bool controls, Diagnostics* reports,
             std::span<const size_t> kept = {}) {
  throw_if_cancelled();
  Undo brief;
  Undo& undo = (options.memo == nullptr ? brief : options.memo->table<Undo>()) = Undo(kernel);
  for (const size_t block : kept) kernel.blocks[block].ordered = {kernel.blocks[block].span};
  order_and_allocate(kernel, options, undo, reports);
  const bool reuse = options.automatic_reuse && !kernel.reuse_written;
  WorkedOut own = controls ? work_out_controls(kernel, options.memo) : written_controls(kernel);
  if (!reuse) return;
  const std::shared_ptr<const AccessTable> accesses = shared_accesses(kernel, options.memo);
  std::vector<ReuseFlags> flags = choose_reuse(kernel, *accesses, own.controls, options.memo);
  if (let_other_warps_in(kernel, own.controls, own.open, flags, options.memo))
    flags = choose_reuse(kernel, *accesses, own.controls, options.memo);
  set_reuse_flags(kernel, flags, options.memo);
}

std::vector<uint32_t> loop_cycles(const Kernel& kernel, KernelMemo* memo) {
  const KernelAnalysis analysis(kernel, {}, memo);
  std::vector<uint32_t> cycles(analysis.flow().loops.size());
  for (int loop = 0; loop < std::ssize(cycles); ++loop) cycles[loop] = time_of_loop(analysis, loop).cycles;
  return cycles;
}

// An order is chosen before there are registers and scoreboards, which may then spoil it. So the result is
// compared with the written order, and the blocks of a loop that got slower keep that.
//
// With a memo the tries take turns on the one kernel, and share what they find. Without, they have copies.
// Returns the numbers of the blocks that keep their order.
std::vector<size_t> try_orders(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  KernelMemo* const memo = options.memo;
  const std::shared_ptr<const FlowGraph> flow = shared_flow(kernel, memo);
  throw_if_cancelled();
  std::vector<int> loops;  // by block
  loops.reserve(kernel.blocks.size());
  for (const ScheduleBlock& block : kernel.blocks)
    loops.push_back(block.span.begin < block.span.end ? flow->blocks[flow->block_of[block.span.begin]].loop
                                                      : -1);
  if (std::ranges::max(loops) < 0) {
    fill_in(kernel, options, true, &out);
    return {};
  }
  const auto blocks_of = [&](auto is_meant) {
    std::vector<size_t> blocks;
    for (size_t block = 0; block < loops.size(); ++block) {
      if (loops[block] >= 0 && is_meant(loops[block])) blocks.push_back(block);
    }
    return blocks;
  };

  const Kernel start = memo == nullptr ? copy_of(kernel) : Kernel();
  const auto start_over = [&](Kernel& own) {
    if (memo != nullptr) return unschedule(own, *memo);
    own = copy_of(start);
  };
  // The cycles of each loop, or none if that fails.
  const auto try_written_order = [&](Kernel& own, std::span<const size_t> kept) {
    Diagnostics faults;
    ScheduleOptions untraced = options;
    untraced.trace = nullptr;
    start_over(own);
    fill_in(own, untraced, true, &faults, kept);
    return faults.has_errors() ? std::vector<uint32_t>() : loop_cycles(own, memo);
  };
  std::vector<size_t> everywhere = blocks_of([](int) { return true; });
  Kernel written;
  std::vector<uint32_t> first, goal;
  const auto make = [&](size_t item) -> std::function<void()> {
    if (item == 0) {
      goal = try_written_order(memo == nullptr ? written : kernel, everywhere);
    } else {
      if (memo != nullptr) start_over(kernel);
      fill_in(kernel, options, true, &out);
      if (!out.has_errors()) first = loop_cycles(kernel, memo);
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
  if (first.size() != flow->loops.size() || goal.size() != first.size() || reaches_goal(first) ||
      std::ranges::none_of(kernel.blocks, has_moved))
    return {};
  if (options.trace != nullptr)
    *options.trace +=
        "// With its registers and barriers a loop came out slower, so its blocks keep the written order.\n";
  std::vector<size_t> slower = blocks_of([&](int loop) { return first[loop] > goal[loop]; });
  if (reaches_goal(try_written_order(kernel, slower))) return slower;
  if (memo == nullptr)
    kernel = std::move(written);
  else
    try_written_order(kernel, everywhere);
  return everywhere;
}

// A keystroke in a comment, or one that is undone, needs no tries.
void fill_in_and_keep_loops_fast(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  if (options.memo == nullptr || options.trace != nullptr) {
    try_orders(kernel, options, out);
    return;
  }
  auto& recall = options.memo->table<Recall<std::vector<size_t>>, ScheduleBlock>();
  const Digest key = digest(schedule_digest(kernel, *options.memo), out.has_errors() ? 1 : 0);
  if (const std::vector<size_t>* kept = recall.find(key))
    return fill_in(kernel, options, true, nullptr, *kept);
  const size_t faults = out.items.size();
  std::vector<size_t> kept = try_orders(kernel, options, out);
  if (out.items.size() == faults) recall.add(key, std::move(kept));
}

}  // namespace

void schedule_kernel(Kernel& kernel, const ScheduleOptions& options, Diagnostics& out) {
  const bool reuse = options.automatic_reuse && !kernel.reuse_written;
  const bool controls = !kernel.blocks.empty() || !open_lines(kernel, options.memo).empty();
  if (kernel.instructions.empty() || (!reuse && !controls && kernel.variables.empty())) return;

  Diagnostics encoding;
  encode_changes(kernel, options.memo, Encoded::forms, encoding);
  // What an unreadable line does is not known, and so neither is what is live.
  Diagnostics* reports = encoding.has_errors() ? nullptr : &out;
  if (reports && options.least != Severity::error) report_fixed_overlaps(kernel, options.memo, out);
  if (controls) start_controls(kernel, options.memo);
  // Sources for the chips with dual issue come from maxas, whose authors count on its order.
  if (reports != nullptr && !kernel.blocks.empty() && !chip(kernel.arch).dual_issue)
    fill_in_and_keep_loops_fast(kernel, options, out);
  else
    fill_in(kernel, options, controls, reports);
}

}  // namespace warpsmith
