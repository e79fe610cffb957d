// What the hazard checks share: how they name things, and how they mend a stall.
#pragma once

#include <span>
#include <string>

#include "core/analysis/hazards.hpp"
#include "core/checks/checks.hpp"
#include "core/machine/timing.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {

// False in a listing without hex words, and where control codes are still to be worked out.
bool has_controls(const KernelAnalysis& analysis);
// None unless has_controls().
std::span<const Hazard> checkable_hazards(const KernelAnalysis& analysis);

// Adds an error that --force can override, or a warning if it is not certain. run_checks() judges a doubtful
// one.
Diagnostic& add_hazard(Diagnostics& out, Certainty certainty, std::string_view code, Place place,
                       std::string message);
// The operand if the index names one, else the guard or the whole instruction.
Place operand_place(const Instruction& instruction, int operand);
Place control_place(const Instruction& instruction);

// "R4", or "sum (R4)" if the author named it.
std::string hazard_register(const KernelAnalysis& analysis, const Hazard& hazard);
// "the LDG at line 12".
std::string mention(const Instruction& instruction);
// "scoreboard 3", as the file's notation counts.
std::string scoreboard_text(const Kernel& kernel, int scoreboard);
// "1 cycle", "4 cycles".
std::string cycles_text(int cycles);

// A fix that gives one instruction another control code.
void fix_control(Diagnostic& diagnostic, const KernelAnalysis& analysis, uint32_t index, Control control,
                 std::string title);
struct NewLine {
  std::optional<Control> control;  // or it is left to the scheduler
  std::string statement;
};
// A fix that adds lines before an instruction.
void fix_by_adding(Diagnostic& diagnostic, const KernelAnalysis& analysis, uint32_t index,
                   std::span<const NewLine> lines, std::string title);
// A fix that puts the cycles that the hazard lacks before its consumer.
void fix_distance(Diagnostic& diagnostic, const KernelAnalysis& analysis, const Hazard& hazard);

}  // namespace warpsmith
