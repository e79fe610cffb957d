// Waits and fences around TMA, bulk copies, warpgroup MMAs and tensor memory.
#include <fmt/format.h>

#include "core/checks/hazard_text.hpp"
#include "core/values/sync/faults.hpp"
#include "core/values/sync/slice.hpp"

namespace warpsmith {
namespace {

using sync::Background;
using sync::Fault;
using sync::FaultKind;

std::string_view code_of(const Fault& fault) {
  if (fault.in_tensor_memory) return "tensor-memory-hazard";
  switch (fault.kind) {
    case FaultKind::not_awaited:
      return "mbarrier-not-awaited";
    case FaultKind::not_fenced:
      return "missing-proxy-fence";
    case FaultKind::never_initialised:
    case FaultKind::used_before_init:
      return "uninitialized-mbarrier";
    case FaultKind::never_signalled:
    case FaultKind::signalled_later:
    case FaultKind::bytes_never_come:
      return "endless-wait";
    default:
      return "buffer-in-use";
  }
}

std::string_view how_to_wait(Background background) {
  switch (background) {
    case Background::warpgroup_mma:
      return "wait for its group with WARPGROUP.DEPBAR";
    case Background::bulk_store:
      return "end its group with UTMACMDFLUSH, and wait for that with DEPBAR";
    case Background::tensor_load:
      return "wait for its write barrier";
    case Background::tensor_store:
      return "wait for it with FENCE.VIEW.ASYNC.T";
    default:
      return "follow it with a UTCBAR, and wait on that mbarrier";
  }
}

// The message, and what the other instruction has to do with it.
std::pair<std::string, std::string_view> describe(const KernelAnalysis& analysis, const Fault& fault) {
  const std::string other = mention(analysis[fault.other]);
  const std::string_view memory = fault.in_tensor_memory ? "tensor memory" : "shared memory";
  const std::string mbarrier =
      fault.mbarrier ? fmt::format("the mbarrier at {:#x}", *fault.mbarrier) : "its mbarrier";
  const auto while_running = [&](std::string_view deed) {
    return std::pair(
        fmt::format("{} while {} may still be using {}: {}", deed, other,
                    fault.kind == FaultKind::exited ? memory : "it", how_to_wait(fault.background)),
        std::string_view("this goes on in the background"));
  };
  switch (fault.kind) {
    case FaultKind::not_awaited:
      return {fmt::format("this reads {} that {} may not have written yet: wait on {} first", memory, other,
                          mbarrier),
              "the data comes from here"};
    case FaultKind::not_fenced:
      return {fmt::format("this reads shared memory in the background, and may not see what {} stored: put "
                          "MEMBAR.ALL.CTA "
                          "and FENCE.VIEW.ASYNC.S after the stores",
                          other),
              "the store is here"};
    case FaultKind::refilled_unheard:
      return {
          fmt::format("this refills {} that {} may still be reading in another warp: wait on {} first",
                      memory, other, fault.mbarrier ? mbarrier : "an mbarrier at which that warp arrives"),
          "the buffer is read here"};
    case FaultKind::refilled_unmet:
      return {
          fmt::format(
              "this refills shared memory that {} may still be reading in the other warps: put a BAR.SYNC "
              "between the two",
              other),
          "the buffer is read here"};
    case FaultKind::overwritten:
      return while_running(fmt::format("this overwrites {}", memory));
    case FaultKind::read_too_soon:
      return while_running(fmt::format("this reads {}", memory));
    case FaultKind::handed_on:
      return while_running(fmt::format("this hands {} to another warp", memory));
    case FaultKind::released:
      return while_running("this releases tensor memory");
    case FaultKind::exited:
      return while_running("the warp exits");
    case FaultKind::never_initialised:
      return {fmt::format("nothing initialises {}: set it up with SYNCS.EXCH.64", mbarrier), {}};
    case FaultKind::used_before_init:
      return {
          fmt::format(
              "{} may be used here before {} has initialised it: do that first, with a BAR.SYNC after it for "
              "the other warps",
              mbarrier, other),
          "it is initialised here"};
    case FaultKind::never_signalled:
      return {fmt::format("this wait never ends, since nothing arrives at {}", mbarrier), {}};
    case FaultKind::signalled_later:
      return {fmt::format("this wait never ends: only {} arrives at {}, and the same warp gets there later",
                          other, mbarrier),
              "the arrival is here"};
    default:
      return {fmt::format("this wait never ends: {} announces bytes on {}, and no copy brings them", other,
                          mbarrier),
              "the bytes are announced here"};
  }
}

Certainty certainty_of(const KernelAnalysis& analysis, const Fault& fault) {
  // cuBLAS transposes the operands of its TF32 products with ordinary stores, and has no fence after them.
  const bool as_in_cublas =
      fault.kind == FaultKind::not_fenced && analysis[fault.instruction].has_modifier("TF32");
  return as_in_cublas || fault.doubt != sync::Doubt::none ? Certainty::doubtful : Certainty::certain;
}

// The scoreboard on which the kernel counts its bulk stores.
std::optional<uint8_t> bulk_scoreboard(const Kernel& kernel, uint32_t store) {
  for (const Instruction& line : std::span(kernel.instructions).subspan(store)) {
    const sync::Role role = sync::role_of(kernel.arch, line);
    if (role != sync::Role::bulk_commit) continue;
    const uint8_t scoreboard = sync::counting_scoreboard(role, line.control);
    if (scoreboard != Control::no_scoreboard) return scoreboard;
    return line.control_origin == ControlOrigin::written ? std::nullopt : std::optional<uint8_t>(0);
  }
  return {};
}

void offer_fix(Diagnostic& found, const KernelAnalysis& analysis, const Fault& fault) {
  if (!fault.mend_before) return;
  // Each line waits for the one before, on the last scoreboard.
  constexpr uint8_t own = Control::scoreboard_count - 1;
  const auto fence = [](std::string text, uint8_t waits) {
    return std::vector<NewLine>{
        {Control{.stall = 2, .write_scoreboard = own, .wait_mask = waits}, std::move(text)}};
  };
  std::vector<NewLine> lines;
  if (fault.kind == FaultKind::not_fenced) {
    lines = fence("FENCE.VIEW.ASYNC.S;", scoreboard_bit(own));
    lines.insert(lines.begin(), {Control{.stall = 6, .read_scoreboard = own}, "MEMBAR.ALL.CTA;"});
  } else if (fault.background == Background::tensor_store) {
    lines = fence("FENCE.VIEW.ASYNC.T;", 0);
  } else if (fault.background == Background::warpgroup_mma) {
    lines = {{Control{.stall = 2}, "WARPGROUP.DEPBAR.LE gsb0, 0x0;"}};
  } else if (fault.background == Background::bulk_store) {
    const auto scoreboard = bulk_scoreboard(analysis.kernel(), fault.other);
    if (!scoreboard) lines = {{Control{.stall = 2, .read_scoreboard = 0}, "UTMACMDFLUSH;"}};
    lines.push_back({Control{.stall = 4}, fmt::format("DEPBAR.LE SB{}, 0x0;", scoreboard.value_or(0))});
  } else if (const uint8_t loaded = analysis[fault.other].control.write_scoreboard;
             fault.background == Background::tensor_load && loaded != Control::no_scoreboard) {
    Control control = analysis[*fault.mend_before].control;
    control.wait_mask |= scoreboard_bit(loaded);
    return fix_control(found, analysis, *fault.mend_before, control,
                       "Wait for " + scoreboard_text(analysis.kernel(), loaded));
  }
  if (lines.empty()) return;
  std::string title = "Insert " + lines.back().statement;
  title.pop_back();
  if (analysis[*fault.mend_before].control_origin != ControlOrigin::written) {
    for (NewLine& line : lines) line.control.reset();
  } else if (lines.back().control->write_scoreboard == own) {
    lines.push_back({Control{.stall = 1, .wait_mask = scoreboard_bit(own)}, "NOP;"});
  }
  fix_by_adding(found, analysis, *fault.mend_before, lines, std::move(title));
}

}  // namespace

void check_synchronisation(const KernelAnalysis& analysis, Diagnostics& out) {
  if (!has_controls(analysis)) return;
  for (const Fault& fault : sync::find_faults(analysis)) {
    auto [message, note] = describe(analysis, fault);
    Diagnostic& found = add_hazard(out, certainty_of(analysis, fault), code_of(fault),
                                   analysis[fault.instruction].place(), std::move(message));
    if (!note.empty()) found.note(analysis[fault.other].place(), std::string(note));
    offer_fix(found, analysis, fault);
  }
}

}  // namespace warpsmith
