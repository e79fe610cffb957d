#include "core/pipeline/optimize.hpp"

#include <set>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/analysis/hazards.hpp"
#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/cost/cost.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/write.hpp"
#include "core/machine/timing.hpp"
#include "core/pipeline/check_written.hpp"
#include "core/schedule/block_copies.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/insert_lines.hpp"
#include "core/schedule/loop_copies.hpp"
#include "core/schedule/operand_order.hpp"
#include "core/schedule/register_budget.hpp"
#include "core/schedule/reuse.hpp"
#include "core/schedule/schedule.hpp"
#include "core/schedule/scoreboard_needs.hpp"
#include "core/schedule/scoreboards.hpp"
#include "core/schedule/webs.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t yield_period = 32;
constexpr uint32_t fetch_bytes = 128;
constexpr size_t most_rounds = 18;
constexpr double negligible_share = 0.0005;

// The blocks of the loops, or all if there is none.
std::vector<InstructionSpan> hot_spans(const Kernel& kernel) {
  const FlowGraph flow = build_flow(kernel);
  std::vector<InstructionSpan> spans;
  for (const Block& block : flow.blocks) {
    if (block.reachable && (block.loop >= 0 || flow.loops.empty())) spans.push_back({block.begin, block.end});
  }
  return spans;
}

// A source line holds from its instruction on, so each instruction needs its own before any moves.
void spread_source_lines(Kernel& kernel) {
  const auto is_line = [](const Directive& own) { return own.name == "loc" || own.name == "inlined_at"; };
  std::vector<Directive> current;
  for (Instruction& instruction : kernel.instructions) {
    if (instruction.annotation("loc") == nullptr) {
      instruction.annotations.insert(instruction.annotations.end(), current.begin(), current.end());
      continue;
    }
    current.clear();
    std::ranges::copy_if(instruction.annotations, std::back_inserter(current), is_line);
  }
}

void set_yields(Kernel& kernel, Yields yields) {
  for (const InstructionSpan span : hot_spans(kernel)) {
    for (uint32_t index = span.begin; index < span.end; ++index) {
      Instruction& instruction = kernel.instructions[index];
      const int stall = instruction.control.stall;
      // On what synchronises or branches, the flag may be what lets another warp make progress.
      if (traits(kernel.arch, instruction).effect >= Effect::fence || stall_needs_yield(kernel.arch, stall))
        continue;
      instruction.control.yield =
          yields == Yields::short_gaps  ? stall >= 2
          : yields == Yields::long_gaps ? stall >= 4
          : yields == Yields::without_reuse
              ? std::ranges::none_of(instruction.operands, &Operand::reuse)
              : yields == Yields::seldom && (index - span.begin) % yield_period == yield_period - 1;
    }
  }
}

// An innermost loop then starts at the start of a fetch.
void align_loops(Kernel& kernel) {
  const FlowGraph flow = build_flow(kernel);
  const uint32_t in_fetch = fetch_bytes / kernel.arch.word_bytes();
  NewLines added;
  uint32_t shift = 0;
  for (size_t number = 0; number < flow.loops.size(); ++number) {
    const Loop& loop = flow.loops[number];
    const bool innermost =
        number + 1 == flow.loops.size() || std::cmp_not_equal(flow.loops[number + 1].parent, number);
    const uint32_t missing = (in_fetch - (loop.span.begin + shift) % in_fetch) % in_fetch;
    if (!innermost || loop.span.begin == 0 || missing == 0 ||
        traits(kernel.arch, kernel.instructions[loop.span.begin - 1]).flow == FlowKind::call)
      continue;
    added[loop.span.begin - 1].assign(missing, make_line(kernel.arch, "NOP"));
    shift += missing;
  }
  insert_lines(kernel, std::move(added));
}

bool encodes(Kernel& kernel) {
  Diagnostics faults;
  encode_kernel(kernel, faults);
  return !faults.has_errors();
}

// Where the latencies are not measured, the safe bounds count.
size_t hazard_count(const Kernel& kernel) {
  return find_hazards(kernel, AccessTable(kernel), build_flow(kernel),
                      {.safe_latencies = !chip(kernel.arch).latencies_measured, .hazards_only = true})
      .hazards.size();
}

// Other registers or operand slots can bring two accesses closer than the compiler's control codes allow.
void mend(Kernel& kernel, size_t former_hazards) {
  if (hazard_count(kernel) <= former_hazards) return;
  assign_controls(kernel, std::vector(kernel.instructions.size(), Editability::extended),
                  chip(kernel.arch).latencies_measured ? Bounds::checked : Bounds::safe);
}

struct Losses {
  double banks = 0;  // cycles in which a scheduler waits for its register banks
  double other = 0;  // one warp's cycles, but for those
  double issued = 0;
  uint32_t conflicts = 0;

  // What no other warp can fill.
  double busy() const { return banks + issued; }
};

Losses losses_of(const Kernel& kernel) {
  const KernelAnalysis analysis(kernel);
  const KernelCost& cost = cost_of(analysis);
  Losses losses{.conflicts = cost.whole.conflicts};
  for (uint32_t index = 0; index < cost.timeline.size(); ++index) {
    const double times = frequency(analysis.flow(), index);
    losses.issued += times;
    losses.banks += times * analysis.banks()[index].cost.avoidable();
    losses.other += times * (cost.timeline[index].waited + cost.timeline[index].cycles);
  }
  return losses;
}

void open_controls(Kernel& kernel) {
  for (Instruction& instruction : kernel.instructions) {
    instruction.control_origin = ControlOrigin::missing;
    for (Operand& operand : instruction.operands)
      operand.reuse = operand.reuse && traits(kernel.arch, instruction).variable_latency;
  }
}

void forget_variables(Kernel& kernel) {
  kernel.variables.clear();
  for (Instruction& instruction : kernel.instructions) {
    for (Operand& operand : instruction.operands) {
      for (Term& term : operand.terms) term.variable = -1;
    }
  }
}

// Numbers the kernel's variables, and takes the recipe's other steps but for the alignment.
std::optional<Kernel> apply(const Recipe& recipe, Kernel own, size_t former_hazards) {
  own.reuse_written = false;
  if (recipe.fresh_controls) open_controls(own);
  if (recipe.reorders) {
    spread_source_lines(own);
    for (const InstructionSpan span : hot_spans(own)) own.blocks.push_back({span});
  }
  Diagnostics faults;
  schedule_kernel(own, {}, faults);
  own.blocks.clear();
  forget_variables(own);
  if (faults.has_errors() || !encodes(own)) return {};
  if (recipe.yields != Yields::kept) set_yields(own, recipe.yields);
  if (recipe.swaps_operands) order_operands(own);
  if (!encodes(own)) return {};
  mend(own, former_hazards);
  flag_reuse(own, AccessTable(own));
  return encodes(own) ? std::optional(std::move(own)) : std::nullopt;
}

// Numbers are chosen for what the reuse cache holds, and that follows from the numbers and the operand order.
// So the steps take turns for as long as one of them gains.
Kernel refine(Kernel best, Recipe recipe, size_t former_hazards) {
  recipe.reorders = false;
  const std::vector steps = recipe.copies ? std::vector{with_loop_copies, with_variables, with_block_copies}
                                          : std::vector{with_variables};
  Losses least = losses_of(best);
  // In a long kernel some line always gains, and each round is slow.
  const double negligible = best.instructions.size() > long_kernel ? least.busy() * negligible_share : 0;
  for (size_t round = 0, idle = 0; round < most_rounds && least.banks > negligible && idle < steps.size();
       ++round) {
    ++idle;
    const auto step = steps[round % steps.size()];
    Kernel named = step(best);
    if (step != with_variables && named.instructions.size() == best.instructions.size()) continue;
    std::optional<Kernel> own = apply(recipe, std::move(named), former_hazards);
    const Losses losses = own ? losses_of(*own) : least;
    if (losses.busy() >= least.busy()) continue;
    least = losses;
    best = std::move(*own);
    idle = 0;
  }
  return best;
}

bool lowers_occupancy(Kernel before, const Kernel& after) {
  // As a directive, the count would be its own limit.
  const int registers = std::exchange(before.registers, {}).value_or(0);
  return after.registers.value_or(0) > count_at_same_occupancy(before, registers);
}

}  // namespace

std::string Recipe::text() const {
  std::vector<std::string> parts;
  if (renumbers) parts.emplace_back("registers");
  if (copies) parts.emplace_back("copies");
  if (swaps_operands) parts.emplace_back("operand order");
  if (reorders) parts.emplace_back("instruction order");
  if (fresh_controls) parts.emplace_back("stalls and barriers");
  if (aligns_loops) parts.emplace_back("loop alignment");
  constexpr std::array policies{
      "", "none", "on stalls from 2", "on stalls from 4", "wherever nothing is reused", "seldom"};
  if (yields != Yields::kept)
    parts.push_back(std::string("yield flags (") + policies[static_cast<size_t>(yields)] + ')');
  parts.emplace_back("reuse flags");
  return join_words(parts, "and");
}

std::vector<Recipe> neighbours(const Recipe& recipe, Arch arch) {
  std::vector<Recipe> all;
  for (bool Recipe::* step : {&Recipe::renumbers, &Recipe::copies, &Recipe::swaps_operands, &Recipe::reorders,
                              &Recipe::fresh_controls, &Recipe::aligns_loops}) {
    Recipe own = recipe;
    own.*step ^= true;
    if ((own.renumbers || !own.copies) && (!own.aligns_loops || arch.inline_control())) all.push_back(own);
  }
  for (const Yields yields : {Yields::kept, Yields::none, Yields::short_gaps, Yields::long_gaps,
                              Yields::without_reuse, Yields::seldom}) {
    if (yields != recipe.yields) all.emplace_back(recipe).yields = yields;
  }
  return all;
}

std::optional<Kernel> rewrite(const Kernel& kernel, const Recipe& recipe) {
  if (kernel.instructions.empty() || !obstacle_to_webs(KernelAnalysis(kernel)).empty()) return {};
  const size_t hazards = hazard_count(kernel);
  std::optional<Kernel> best = apply(recipe, recipe.renumbers ? with_variables(kernel) : kernel, hazards);
  if (best && recipe.renumbers) best = refine(std::move(*best), recipe, hazards);
  if (!best || !recipe.aligns_loops) return best;
  align_loops(*best);
  return encodes(*best) ? best : std::nullopt;
}

std::optional<TrustedRewrite> trusted_rewrite(const Kernel& kernel) {
  const Losses before = losses_of(kernel);
  if (before.conflicts == 0) return {};
  std::optional<TrustedRewrite> best;
  Losses least = before;
  for (const Recipe& recipe : {Recipe{.swaps_operands = true}, Recipe{.renumbers = true},
                               Recipe{.renumbers = true, .swaps_operands = true},
                               Recipe{.renumbers = true, .copies = true, .swaps_operands = true}}) {
    if (least.banks == 0) break;
    std::optional<Kernel> own = rewrite(kernel, recipe);
    if (!own) continue;
    const Losses after = losses_of(*own);
    // A cycle at the banks is lost to all warps, while others can fill one in which a warp waits.
    if (after.busy() >= least.busy() || after.other - before.other > (before.banks - after.banks) / 2)
      continue;
    least = after;
    best = {std::move(*own), recipe, before.conflicts, after.conflicts};
  }
  return best;
}

std::string insert_rewritten(const Cubin& cubin, std::vector<Kernel>& kernels) {
  while (!kernels.empty()) {
    Program program{.kernels = std::move(kernels)};
    Diagnostics faults;
    std::string bytes = insert_kernels(cubin, program, faults);
    kernels = std::move(program.kernels);
    std::set<std::string> refused;
    for (const Diagnostic& fault : faults.items) {
      if (fault.severity == Severity::error) refused.insert(fault.kernel);
    }
    const std::optional<Cubin> edited = bytes.empty() ? std::nullopt : std::optional(Cubin(bytes));
    for (size_t at = 0; at < kernels.size() && edited; ++at) {
      const size_t index = *cubin.find_kernel(kernels[at].name);
      const Kernel written = lift_kernel(*edited, index, Lift::analysis);
      if (errors_of_replacement(written, cubin, index).has_errors() ||
          lowers_occupancy(lift_kernel(cubin, index, Lift::analysis), written))
        refused.insert(written.name);
    }
    if (refused.empty()) return bytes;
    if (std::erase_if(kernels, [&](const Kernel& kernel) { return refused.contains(kernel.name); }) == 0)
      kernels.clear();
  }
  return std::string(cubin.bytes());
}

}  // namespace warpsmith
