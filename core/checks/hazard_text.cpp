#include "core/checks/hazard_text.hpp"

#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"

namespace warpsmith {

bool has_controls(const KernelAnalysis& analysis) {
  struct HasControls {
    bool all;
  };
  const auto lacks_one = [](const Instruction& own) {
    return own.control_origin == ControlOrigin::unknown || own.control_origin == ControlOrigin::missing;
  };
  const std::vector<Instruction>& code = analysis.kernel().instructions;
  if (code.empty()) return true;
  // Only a source mixes origins, and a binary is spared the walk.
  if (code[0].source.line == 0) return code[0].control_origin != ControlOrigin::unknown;
  return analysis.derived([&] { return HasControls{!has_any(analysis, lacks_one)}; }).all;
}

std::span<const Hazard> checkable_hazards(const KernelAnalysis& analysis) {
  if (!has_controls(analysis)) return {};
  return analysis.hazard_list();
}

Diagnostic& add_hazard(Diagnostics& out, Certainty certainty, std::string_view code, Place place,
                       std::string message) {
  Diagnostic& added = out.add(certainty == Certainty::certain ? Severity::error : Severity::warning, code,
                              place, std::move(message));
  added.hazard = true;
  added.doubtful = certainty == Certainty::doubtful;
  return added;
}

Place operand_place(const Instruction& instruction, int operand) {
  if (operand >= 0 && operand < std::ssize(instruction.operands))
    return instruction.place(instruction.operands[operand].range);
  return instruction.place(operand == Access::guard ? instruction.source.guard : instruction.source.opcode);
}

Place control_place(const Instruction& instruction) { return instruction.place(instruction.source.control); }

std::string hazard_register(const KernelAnalysis& analysis, const Hazard& hazard) {
  if (hazard.reg.file == RegisterFile::carry) return "the carry flag";
  for (const auto& [index, operand] : {std::pair(hazard.consumer, hazard.consumer_operand),
                                       std::pair(hazard.producer, hazard.producer_operand)}) {
    if (operand < 0 || operand >= std::ssize(analysis[index].operands)) continue;
    for (const Term& term : analysis[index].operands[operand].terms) {
      if (term.kind == TermKind::reg && term.reg == hazard.reg && !term.name.empty()) {
        return fmt::format("{} ({})", term.name.view(), hazard.reg.name());
      }
    }
  }
  return hazard.reg.name();
}

std::string mention(const Instruction& instruction) {
  const std::string_view name = instruction.form == nullptr ? "instruction" : instruction.mnemonic.view();
  return fmt::format("the {} at {}", name, position_text(instruction));
}

std::string scoreboard_text(const Kernel& kernel, int scoreboard) {
  if (scoreboard == mma_counter) return "gsb0";
  return fmt::format("barrier {}", scoreboard_label(scoreboard, kernel.notation));
}

std::string cycles_text(int cycles) { return fmt::format("{} cycle{}", cycles, cycles == 1 ? "" : "s"); }

void fix_control(Diagnostic& diagnostic, const KernelAnalysis& analysis, uint32_t index, Control control,
                 std::string title) {
  diagnostic.fix(std::move(title), set_control(analysis.text(), analysis.kernel(), analysis[index], control));
}

void fix_distance(Diagnostic& diagnostic, const KernelAnalysis& analysis, const Hazard& hazard) {
  const Kernel& kernel = analysis.kernel();
  const Instruction& previous = analysis[hazard.previous];
  int lacking = hazard.needed - hazard.given;
  const int stall =
      std::max<int>(previous.control.stall, effective_stall(kernel.arch, previous.control) + lacking);
  if (stall <= Control::max_stall) {
    fix_control(diagnostic, analysis, hazard.previous, with_stall(kernel.arch, previous.control, stall),
                fmt::format("Raise the stall at {} to {}", position_text(previous), stall));
    return;
  }
  std::vector<NewLine> lines;
  for (; lacking > 0; lacking -= Control::max_stall)
    lines.push_back({with_stall(kernel.arch, {}, std::min(lacking, Control::max_stall)), "NOP;"});
  fix_by_adding(diagnostic, analysis, hazard.consumer, lines,
                fmt::format("Wait {} more with NOP", cycles_text(hazard.needed - hazard.given)));
}

void fix_by_adding(Diagnostic& diagnostic, const KernelAnalysis& analysis, uint32_t index,
                   std::span<const NewLine> lines, std::string title) {
  TextEdits edits;
  for (const NewLine& line : lines) {
    const TextEdits one =
        insert_before(analysis.text(), analysis.kernel(), analysis[index], line.control, line.statement);
    // Several edits at one place would have no order.
    if (edits.empty())
      edits = one;
    else if (!one.empty())
      edits.back().text += one.back().text;
  }
  diagnostic.fix(std::move(title), std::move(edits));
}

}  // namespace warpsmith
