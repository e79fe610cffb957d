// The timing model, asked about instructions. Checks, scheduler, cost and hover all read this one.
#pragma once

#include <string>

#include "core/codec/accesses.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/latency.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {

inline const Traits& traits(Arch arch, const Instruction& instruction) {
  const std::span<const Traits* const> plain = per_chip<PlainTraits>(arch).by_mnemonic;
  const uint32_t id = instruction.mnemonic.id();
  if (id < plain.size() && plain[id] != nullptr) return *plain[id];
  return opcode_traits(arch, instruction.mnemonic,
                       {instruction.modifiers.begin(), instruction.modifiers.size()});
}

// Whether only a scoreboard can tell that this access is over: a write scoreboard for a result, either
// scoreboard for a source. False for every access of a fixed-latency instruction, and for what any
// instruction reads at issue, such as its guard.
bool needs_scoreboard(Arch arch, const Instruction& instruction, const Access& access);

// The cycles that `second` must issue after `first`, given an access of each to the same register; at least
// one of the two is a write. If the accesses share no register number, as before allocation, the worst
// overlap is assumed. Stall counts cannot stand in for a scoreboard that needs_scoreboard() asks for.
Latency latency(Arch arch, const Instruction& first, const Access& first_access, const Instruction& second,
                const Access& second_access);

// Whether program order alone keeps apart two such accesses although the first needs a scoreboard, because
// both instructions go through one queue.
bool ordered_by_queue(Arch arch, const Instruction& first, const Access& first_access,
                      const Instruction& second, const Access& second_access);

// Counts the groups of warpgroup MMAs as a scoreboard would: `gsb0`.
constexpr uint8_t mma_counter = Control::scoreboard_count;

// What an instruction waits for, by its control code or as a DEPBAR or WARPGROUP.DEPBAR.
struct alignas(4) ScoreboardWaits {
  uint8_t mask = 0;                          // to reach 0
  uint8_t counted = Control::no_scoreboard;  // a scoreboard or mma_counter, to fall to `remaining`
  uint8_t remaining = 0;
};
ScoreboardWaits scoreboard_waits(Arch arch, const Instruction& instruction);
// The operands of either DEPBAR as they are written, even a count of 0.
ScoreboardWaits depbar_operands(const Instruction& instruction);
// Whether a warpgroup MMA closes its group, and so adds one to mma_counter.
bool ends_mma_group(const Instruction& instruction);

// The cycles until the result can usually be used, fixed or not: an estimate for priorities, cost and hover.
int typical_latency(Arch arch, const Instruction& instruction);

// The cycles that a control code really waits, at least: a stall of 0 is dual issue only before sm_70, and a
// long stall counts in full only with the yield flag.
int effective_stall(Arch arch, Control control);
// Whether this stall is legal, and counts in full, only with the yield flag.
bool stall_needs_yield(Arch arch, int stall);

// The control code with that stall, and the yield flag if the stall needs it.
inline Control with_stall(Arch arch, Control control, int stall) {
  control.stall = static_cast<uint8_t>(stall);
  control.yield |= stall_needs_yield(arch, stall);
  return control;
}

// Whether `first` may have a stall of 0 before `second`, as far as their units go: dependences are the
// caller's business, as is that the instruction before `first` is not paired too. Never from sm_70.
bool can_dual_issue(Arch arch, const Instruction& first, const Instruction& second);

}  // namespace warpsmith
