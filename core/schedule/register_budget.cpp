#include "core/schedule/register_budget.hpp"

#include <fmt/format.h>

#include "core/analysis/dataflow.hpp"
#include "core/cost/occupancy.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

constexpr int most_registers = 255;
constexpr int most_threads = 1024;
constexpr int warp_size = 32;

int bounded_threads(const Resources& resources) {
  const uint64_t threads = resources.block_threads.value;
  return threads == 0 ? most_threads : static_cast<int>(std::min<uint64_t>(threads, most_threads));
}

bool resizes(Arch arch, const Instruction& instruction) {
  return instruction.form != nullptr && has_trait(arch, instruction, Trait::sets_register_limit);
}

}  // namespace

RegisterBudget launch_budget(const Kernel& kernel) {
  if (kernel.registers) {
    return {std::min(*kernel.registers, most_registers),
            fmt::format("`.registers {}` leaves", *kernel.registers)};
  }
  RegisterBudget budget;
  if (is_function(kernel)) return budget;
  const Resources resources = stated_resources(kernel);
  if (const uint64_t most = resources.most_registers.value; most != 0 && most < most_registers)
    budget = {static_cast<int>(most), fmt::format("`.attribute maxreg_count, {}` leaves", most)};
  if (resources.block_threads.value == 0) return budget;
  const int threads = bounded_threads(resources);
  while (budget.count > 1 &&
         occupancy(kernel.arch, {.registers = budget.count, .threads = threads}).blocks == 0)
    budget = {budget.count - 1, fmt::format("the launch bounds of {} threads leave", threads)};
  return budget;
}

int count_at_same_occupancy(const Kernel& kernel, int count) {
  // What a function's callers can afford is not known.
  if (is_function(kernel)) return count;
  const Resources resources = stated_resources(kernel);
  const auto keeps_warps = [&](int more) {
    for (int threads = bounded_threads(resources); threads > 0; threads -= warp_size) {
      if (occupancy(kernel.arch, {.registers = more, .threads = threads}).warps <
          occupancy(kernel.arch, {.registers = count, .threads = threads}).warps)
        return false;
      if (resources.required_block) break;
    }
    return true;
  };
  const int most = launch_budget(kernel).count;
  int highest = count;
  while (highest < most && keeps_warps(highest + 1)) ++highest;
  return highest;
}

std::vector<int> resized_budgets(const Kernel& kernel, const FlowGraph& flow) {
  const std::vector<Instruction>& code = kernel.instructions;
  if (std::ranges::none_of(code, [&](const Instruction& own) { return resizes(kernel.arch, own); }))
    return {};
  std::vector<int> after(code.size(), most_registers);
  std::vector<int> at_start(flow.blocks.size(), most_registers);
  at_start[0] = launch_budget(kernel).count;
  sweep_until_settled(flow, [&](uint32_t number, auto revisit) {
    const Block& block = flow.blocks[number];
    int count = at_start[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      if (resizes(kernel.arch, code[index])) {
        const auto asked = static_cast<int>(
            std::clamp<int64_t>(code[index].operands.back().terms[0].value, 0, most_registers));
        count = code[index].guard.always() ? asked : std::min(count, asked);
      }
      after[index] = count;
    }
    for (const Edge edge : block.successors) {
      if (count >= at_start[edge.block]) continue;
      at_start[edge.block] = count;
      revisit(edge.block);
    }
  });
  return after;
}

bool has_stack_pointer(const Kernel& kernel, const FlowGraph& flow) {
  static const Symbol constant("c");
  if (is_function(kernel) || std::ranges::any_of(flow.blocks, &Block::calls_outside)) return true;
  const Chip& own = chip(kernel.arch);
  const auto is_stack_top = [&](const Operand& operand) {
    return operand.space == constant && operand.terms.size() == 2 && operand.terms[0].value == 0 &&
           operand.terms[1].is_number() && operand.terms[1].value == own.stack_top_constant;
  };
  return std::ranges::any_of(kernel.instructions, [&](const Instruction& instruction) {
    if (instruction.operands.empty() || !instruction.operands[0].is(RegisterFile::general)) return false;
    const Term& result = instruction.operands[0].terms[0];
    return result.reg.number == own.stack_register &&
           (result.variable < 0 || kernel.variables[result.variable].number) &&
           std::ranges::any_of(instruction.operands, is_stack_top);
  });
}

}  // namespace warpsmith
