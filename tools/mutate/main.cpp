// Measures the hazard checks on compiled code, as it is and mutated.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <random>

#include "core/checks/checks.hpp"
#include "core/checks/doubts.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "core/program/print.hpp"
#include "tools/mutate/data_paths.hpp"
#include "tools/mutate/synchronisation.hpp"
#include "tools/mutate/variants.hpp"
#include "tools/timing/sample.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view usage =
    R"(usage: warpsmith-mutate clean CUBIN...   count the findings in unchanged code; list its hazards on stderr
       warpsmith-mutate rules CUBIN...   count the rule-made mutants that get an error; list the silent ones on stderr
       warpsmith-mutate waits CUBIN...   the same for each mbarrier wait, proxy fence and bulk wait, removed in turn
       warpsmith-mutate plan CUBIN       list data-path mutants for run_mutants.py
       warpsmith-mutate weaken CUBIN KERNEL SEED    list all weaker control codes that the checker accepts together
       warpsmith-mutate shuffle CUBIN KERNEL SEED   list random orders that the scheduler could choose
The cubins of the first four may follow `--one-in N`, which takes a sample of their kernels.
)";

using Counts = std::map<std::string, long>;

Diagnostics check(const Kernel& kernel, Severity least) {
  Diagnostics found;
  run_checks(KernelAnalysis(kernel), found, least);
  return found;
}

std::string statement_at(const Kernel& kernel, size_t index) {
  const Instruction& instruction = kernel.instructions[std::min(index, kernel.instructions.size() - 1)];
  return to_string(instruction.control) + ' ' + to_string(instruction);
}

void count_findings(std::string_view path, const Kernel& kernel, Counts& counts) {
  const auto at = [&](Place place) {
    return statement_at(kernel, instruction_index(kernel.arch, place.offset.value_or(0)));
  };
  counts["instructions"] += std::ssize(kernel.instructions);
  counts["errors"] += 0;
  for (const Diagnostic& found : check(kernel, Severity::warning).items) {
    if (found.severity == Severity::error)
      ++counts["errors"];
    else
      ++counts[fmt::format("{} warnings", found.code)];
    if (found.severity == Severity::error || found.hazard) {
      fmt::print(stderr, "{}\t{}\t{}\t{}\t{}\t{}\t{:#x}\t{}\n",
                 found.severity == Severity::error ? "error"
                 : found.doubtful                  ? "doubtful"
                                                   : "warning",
                 found.code, found.notes.empty() ? "" : at(found.notes[0].place), at(found.place),
                 found.message, path, found.place.offset.value_or(0), kernel.name);
    }
  }
}

void try_rules(std::string_view path, Kernel kernel, Counts& counts) {
  // Each mutant costs a check of its whole kernel.
  constexpr size_t largest_kernel = 2000, mutants_per_rule = 4;
  if (kernel.instructions.size() > largest_kernel || check(kernel, Severity::error).has_errors()) return;
  std::mt19937 dice(kernel.instructions.size());
  const auto try_rule = [&](const std::string& rule, std::vector<Mutant> mutants) {
    for (size_t taken = 0; taken < std::min(mutants.size(), mutants_per_rule); ++taken) {
      std::swap(mutants[taken], mutants[taken + dice() % (mutants.size() - taken)]);
      Mutant& mutant = mutants[taken];
      std::swap(kernel.instructions[mutant.index], mutant.instruction);
      const Diagnostics found = check(kernel, Severity::warning);
      std::swap(kernel.instructions[mutant.index], mutant.instruction);
      const std::string_view verdict = found.has_errors()                     ? "errors"
                                       : follows_awaited_load(kernel, mutant) ? "behind an awaited load"
                                       : std::ranges::any_of(found.items, &Diagnostic::hazard) ? "warnings"
                                                                                               : "silent";
      ++counts[rule];
      ++counts[fmt::format("{}: {}", rule, verdict)];
      if (verdict != "silent") continue;
      fmt::print(stderr, "{}\t{}\t{}\t{}\t{}\t{:#x}\t{}\n", rule, mutant.change,
                 statement_at(kernel, mutant.index), statement_at(kernel, mutant.index + 1), path,
                 mutant.instruction.offset, kernel.name);
    }
  };
  try_rule("wait dropped", drop_first_waits(kernel));
  try_rule("stall to 1", shorten_dependent_stalls(kernel, false));
  try_rule("stall less 1", shorten_dependent_stalls(kernel, true));
}

void remove_waits(std::string_view path, Kernel kernel, Counts& counts) {
  // Its mutants would get an error that is not theirs.
  Diagnostics unchanged;
  check_synchronisation(KernelAnalysis(kernel), unchanged);
  if (!unchanged.items.empty()) {
    ++counts["kernels that have findings as they are"];
    return;
  }
  for (Mutant& mutant : remove_synchronisation(kernel)) {
    Diagnostics found;
    std::swap(kernel.instructions[mutant.index], mutant.instruction);
    check_synchronisation(KernelAnalysis(kernel), found);
    std::swap(kernel.instructions[mutant.index], mutant.instruction);
    make_doubts_errors(found);
    ++counts[mutant.change];
    counts[mutant.change + ": errors"] += found.has_errors() ? 1 : 0;
    counts[mutant.change + ": errors, but doubtful"] +=
        found.has_errors() && std::ranges::all_of(found.items, &Diagnostic::doubtful) ? 1 : 0;
    fmt::print(stderr, "{}\t{}\t{}\t{}\t{:#x}\t{}\n", found.has_errors() ? found.items[0].code : "silent",
               mutant.change, statement_at(kernel, mutant.index), path, mutant.instruction.offset,
               kernel.name);
  }
}

void plan(const Kernel& kernel) {
  std::vector<Mutant> mutants = weaken_everything(kernel);
  const FlowGraph flow = build_flow(kernel);
  Skeleton skeleton(kernel, flow);
  std::erase_if(mutants, [&](const Mutant& mutant) { return skeleton.is_harmed_by(mutant); });
  for (const Mutant& mutant : mutants) {
    fmt::print("{}\t{:#06x}\t{}\t{}\n", kernel.name, mutant.instruction.offset, mutant.change,
               to_hex(final_word(mutant.instruction)));
  }
}

void list_variant(std::string_view command, const std::string& path, std::string_view name, unsigned seed) {
  const MappedFile file(path);
  const Cubin cubin(file.bytes());
  const Kernel kernel = lift_kernel(cubin, cubin.find_kernel(name).value(), Lift::source);
  if (command == "shuffle") {
    for (const std::vector<uint32_t>& order : random_orders(kernel, seed))
      fmt::print("{}\n", fmt::join(order, " "));
    return;
  }
  for (const Mutant& mutant : weaken_until_refused(kernel, seed)) {
    fmt::print("{} {} {} // {}\n", mutant.index, to_string(mutant.instruction.control),
               to_string(mutant.instruction), mutant.change);
  }
}

int run(std::span<char*> arguments) {
  const std::string_view command = arguments.size() < 2 ? "" : arguments[0];
  if ((command == "weaken" || command == "shuffle") && arguments.size() == 4) {
    list_variant(command, arguments[1], arguments[2], leading_number(arguments[3]));
    return 0;
  }
  if (command != "clean" && command != "rules" && command != "waits" && command != "plan") {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  std::map<int, Counts> by_chip;
  for_each_sampled_kernel(arguments.subspan(1), command == "plan" ? Lift::source : Lift::analysis,
                          [&](std::string_view path, Kernel kernel) {
                            const int sm = kernel.arch.sm;
                            if (command == "clean")
                              count_findings(path, kernel, by_chip[sm]);
                            else if (command == "rules")
                              try_rules(path, std::move(kernel), by_chip[sm]);
                            else if (command == "waits")
                              remove_waits(path, std::move(kernel), by_chip[sm]);
                            else
                              plan(kernel);
                          });
  for (const auto& [sm, counts] : by_chip) {
    fmt::print("sm_{}", sm);
    for (const auto& [what, count] : counts) fmt::print("; {} {}", count, what);
    fmt::print("\n");
  }
  return 0;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** values) {
  try {
    return warpsmith::run({values + 1, values + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "warpsmith-mutate: {}\n", error.what());
    return 1;
  }
}
