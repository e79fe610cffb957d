#include "core/pipeline/trial.hpp"

#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "core/schedule/schedule.hpp"
#include "core/schedule/scoreboards.hpp"

namespace warpsmith {

Trial::Trial(const KernelAnalysis& original) : original_(original) { unchanged_ = run(start(), known_); }

Kernel Trial::start() const {
  Kernel kernel = original_.kernel();
  kernel.blocks.clear();
  for (uint32_t line = 0; Instruction & instruction : kernel.instructions) {
    instruction.source.line = ++line;
    if (instruction.control_origin == ControlOrigin::worked_out)
      instruction.control_origin = ControlOrigin::missing;
  }
  return kernel;
}

Trial::Outcome Trial::run(Kernel changed) const {
  Faults faults;
  Outcome outcome = run(std::move(changed), faults);
  const auto added = std::ranges::find_if(faults, [&](const auto& fault) { return !known_.contains(fault); });
  if (added == faults.end()) return outcome;
  outcome.fault = fmt::format("it would have the fault {}", added->second);
  if (added->first != 0) outcome.fault += " at " + position_text(original_[added->first - 1]);
  return outcome;
}

Trial::Outcome Trial::run(Kernel kernel, Faults& faults) const {
  // Names that share a register on purpose would be reported, and at some cost.
  for (Instruction& instruction : kernel.instructions) {
    instruction.guard_variable = -1;
    for (Operand& operand : instruction.operands) {
      for (Term& term : operand.terms) term.variable = -1;
    }
  }
  kernel.variables.clear();
  Diagnostics found;
  schedule_kernel(kernel, {}, found);
  encode_kernel(kernel, found);
  const KernelAnalysis analysis(kernel);
  run_checks(analysis, found, Severity::warning, Author::vouched_person);
  const auto line_of = [&](const Diagnostic& item) {
    const size_t index = item.place.offset ? instruction_index(kernel.arch, *item.place.offset) : SIZE_MAX;
    return index < kernel.instructions.size() ? analysis[index].source.line : 0;
  };
  for (const Diagnostic& item : found.items) {
    if (!item.doubtful && (item.severity == Severity::error || item.hazard))
      faults.emplace(line_of(item), item.code);
  }
  Outcome outcome{.conflicts = std::vector<int>(original_.kernel().instructions.size())};
  // The checks report only the first of several like doubts.
  if (std::ranges::any_of(found.items, &Diagnostic::doubtful)) {
    for (const Diagnostic& item : doubts_of(analysis).items) {
      faults.emplace(line_of(item), item.code);
      if (line_of(item) != 0) outcome.doubted.insert(line_of(item) - 1);
    }
  }
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const int cycles = analysis.banks()[index].cost.avoidable();
    if (analysis[index].source.line != 0) outcome.conflicts[analysis[index].source.line - 1] += cycles;
    outcome.weighed_conflicts += int64_t{cycles} * frequency(analysis.flow(), index);
  }
  return outcome;
}

}  // namespace warpsmith
