// A warpgroup MMA uses its registers in the background, between WARPGROUP.ARRIVE and WARPGROUP.DEPBAR.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void check_warpgroup_hazard(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    const bool running = hazard.kind == HazardKind::warpgroup_not_awaited;
    if (!running && hazard.kind != HazardKind::warpgroup_not_arrived) continue;
    const Instruction& producer = analysis[hazard.producer];
    const Instruction& consumer = analysis[hazard.consumer];
    const std::string reg = hazard_register(analysis, hazard);
    Diagnostic& found = add_hazard(
        out, hazard.certainty, "warpgroup-hazard", operand_place(consumer, hazard.consumer_operand),
        running ? fmt::format("{} is {} while {} may still use it: end its group with gsb0, and wait with "
                              "WARPGROUP.DEPBAR",
                              reg,
                              hazard.subject == HazardSubject::boundary           ? "given up"
                              : hazard.dependence == Dependence::read_after_write ? "read"
                                                                                  : "overwritten",
                              mention(producer))
        : hazard.dependence == Dependence::write_after_read
            ? fmt::format("{} may be overwritten before {} reads it: a WARPGROUP.ARRIVE must come between",
                          reg, mention(producer))
            : fmt::format("{} may not hold what {} wrote: a WARPGROUP.ARRIVE must come between", reg,
                          mention(producer)));
    found.note(operand_place(producer, hazard.producer_operand),
               running ? "this runs in the background" : "used here");
    const std::string_view statement = running ? "WARPGROUP.DEPBAR.LE gsb0, 0x0;" : "WARPGROUP.ARRIVE;";
    // With no group to wait for, the wait would mend nothing.
    if (running && hazard.scoreboard == Control::no_scoreboard) continue;
    std::vector<NewLine> lines;
    // What was just written must have landed at the arrival, and what the MMA waited for must be over there.
    constexpr uint8_t settled = 7;
    const Control before = analysis[std::max(hazard.consumer, 1U) - 1].control;
    if (!running && before.stall < settled) lines.push_back({Control{.stall = settled}, "NOP;"});
    lines.push_back({Control{.stall = 6, .wait_mask = running ? uint8_t{0} : consumer.control.wait_mask},
                     std::string(statement)});
    fix_by_adding(found, analysis, hazard.consumer, lines,
                  fmt::format("Insert {}", statement.substr(0, statement.size() - 1)));
  }
}

}  // namespace warpsmith
