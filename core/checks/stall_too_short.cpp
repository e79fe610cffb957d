// Nothing but stall counts keeps an instruction from using a fixed-latency result too early.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

std::string describe(const KernelAnalysis& analysis, const Hazard& hazard) {
  const bool reads = hazard.dependence == Dependence::read_after_write;
  const std::string distance =
      hazard.given == 0 ? "in the same cycle as" : cycles_text(hazard.given) + " after";
  if (hazard.subject == HazardSubject::ordering) {
    return fmt::format("this issues {} {}, which needs {} to take effect", distance,
                       mention(analysis[hazard.producer]), cycles_text(hazard.needed));
  }
  const std::string_view use = hazard.subject == HazardSubject::arrival    ? "handed to a warpgroup MMA"
                               : hazard.subject == HazardSubject::boundary ? "open to other code"
                               : reads                                     ? "read"
                                                                           : "overwritten";
  const std::string start =
      fmt::format("{} is {} {} {} {} it", hazard_register(analysis, hazard), use, distance,
                  mention(analysis[hazard.producer]),
                  hazard.dependence == Dependence::write_after_read ? "reads" : "writes");
  const std::string_view outcome = reads ? "the old value can be read"
                                   : hazard.dependence == Dependence::write_after_write
                                       ? "the earlier write can land last"
                                       : "that read can get the new value";
  return fmt::format("{}, but that {} {}: {}", start, hazard.certain() ? "takes" : "probably takes",
                     cycles_text(hazard.needed), outcome);
}

void check_latencies(const KernelAnalysis& analysis, Diagnostics& out) {
  const Arch arch = analysis.kernel().arch;
  const std::span<const Hazard> hazards = checkable_hazards(analysis);
  // One longer stall mends all that a consumer lacks on one path, so only the worst is reported.
  for (size_t first = 0, last = 0; first < hazards.size(); first = last) {
    std::vector<const Hazard*> worst;
    for (; last < hazards.size() && hazards[last].consumer == hazards[first].consumer; ++last) {
      if (hazards[last].kind == HazardKind::stall_too_short &&
          hazards[last].subject != HazardSubject::own_stall)
        worst.push_back(&hazards[last]);
    }
    std::ranges::stable_sort(worst, {}, [](const Hazard* own) {
      return std::tuple(own->previous, own->certainty, own->given - own->needed);
    });
    const auto repeats = std::ranges::unique(worst, {}, &Hazard::previous);
    worst.erase(repeats.begin(), repeats.end());
    for (const Hazard* hazard : worst) {
      const Instruction& producer = analysis[hazard->producer];
      const Instruction& previous = analysis[hazard->previous];
      Diagnostic& found = add_hazard(out, hazard->certainty, "stall-too-short",
                                     operand_place(analysis[hazard->consumer], hazard->consumer_operand),
                                     describe(analysis, *hazard));
      found.note(operand_place(producer, hazard->producer_operand),
                 fmt::format("{} here; the latency is {}",
                             hazard->subject == HazardSubject::ordering           ? "issued"
                             : hazard->dependence == Dependence::write_after_read ? "read"
                                                                                  : "written",
                             origin_name(hazard->origin)));
      if (effective_stall(arch, previous.control) < previous.control.stall) {
        found.note(control_place(previous),
                   fmt::format("without Y, this stall lasts only {}",
                               cycles_text(effective_stall(arch, previous.control))));
      }
      fix_distance(found, analysis, *hazard);
    }
  }
}

void check_own_stalls(const KernelAnalysis& analysis, Diagnostics& out) {
  for (const Hazard& hazard : checkable_hazards(analysis)) {
    if (hazard.subject != HazardSubject::own_stall) continue;
    const Instruction& instruction = analysis[hazard.consumer];
    const std::string stall =
        hazard.needed == 0 ? "0 with the yield flag" : fmt::format("at least {}", hazard.needed);
    Diagnostic& found = add_hazard(
        out, hazard.certainty, "stall-too-short", control_place(instruction),
        fmt::format("{} needs a stall of {}, or the next instruction can issue before it takes effect",
                    instruction.mnemonic.view(), stall));
    fix_control(found, analysis, hazard.consumer,
                with_stall(analysis.kernel().arch, instruction.control, hazard.needed),
                fmt::format("{} the stall to {}", hazard.needed == 0 ? "Set" : "Raise", hazard.needed));
  }
}

}  // namespace

void check_stall_too_short(const KernelAnalysis& analysis, Diagnostics& out) {
  check_latencies(analysis, out);
  check_own_stalls(analysis, out);
}

}  // namespace warpsmith
