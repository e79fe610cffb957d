#include "core/cost/issue_model.hpp"

#include <algorithm>

#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

// The constants here were measured on Hopper, with tests/bench/cycles.py.

// From the issue of a taken branch to that of its target, at least.
constexpr uint32_t taken_branch_cycles = 10;
// Instructions of variable latency that can wait for their unit before the warp has to.
constexpr uint32_t queue_depth = 8;
// From the last cycle of a warpgroup MMA in the tensor cores to its result.
constexpr uint32_t mma_drain_cycles = 64;

}  // namespace

uint32_t IssueModel::wait_for_scoreboards(const Instruction& instruction) {
  uint32_t ready = now_;
  const auto wait = [&](std::vector<uint32_t>& pending, size_t remaining) {
    if (pending.size() <= remaining) return;
    const auto done = pending.end() - static_cast<ptrdiff_t>(remaining);
    ready = std::max(ready, *std::max_element(pending.begin(), done));
    pending.erase(pending.begin(), done);
  };
  const ScoreboardWaits waits = scoreboard_waits(arch_, instruction);
  for (unsigned rest = waits.mask & all_scoreboards; rest != 0; rest &= rest - 1)
    wait(pending_[std::countr_zero(rest)], 0);
  if (waits.counted <= mma_counter) wait(pending_[waits.counted], waits.remaining);
  return ready;
}

// Returns the cycle from which the banks let the next instruction issue.
uint32_t IssueModel::read_banks(uint32_t issue, const BankCost& banks) {
  uint32_t done = 0;
  for (size_t bank = 0; bank < banks.reads.size(); ++bank) {
    if (banks.reads[bank] == 0) continue;
    bank_free_[bank] = std::max(bank_free_[bank], issue) + banks.reads[bank];
    done = std::max(done, bank_free_[bank]);
  }
  return done + 1 - std::min<uint32_t>(done + 1, chip(arch_).bank_read_window);
}

void IssueModel::set_scoreboards(const Instruction& instruction, const Traits& kind, uint32_t start,
                                 uint32_t latency) {
  if (kind.async == AsyncRole::copy) copies_done_ = std::max(copies_done_, start + latency);
  const uint32_t done =
      kind.async == AsyncRole::copy_commit ? std::max(copies_done_, start + latency) : start + latency;
  const Control control = instruction.control;
  if (control.write_scoreboard < Control::scoreboard_count) {
    pending_[control.write_scoreboard].push_back(done);
  }
  if (control.read_scoreboard < Control::scoreboard_count) {
    pending_[control.read_scoreboard].push_back(start + kind.typical_read_latency);
  }
  if (kind.async == AsyncRole::warpgroup_mma && ends_mma_group(instruction)) {
    pending_[mma_counter].push_back(start + unit_cycles(kind, instruction) + mma_drain_cycles);
  }
}

InstructionCost IssueModel::issue(const Instruction& instruction, const BankCost& banks,
                                  std::optional<uint32_t> latency) {
  const Traits& kind = traits(arch_, instruction);
  const uint32_t ready = wait_for_scoreboards(instruction);
  const uint32_t start = units_.free_from(kind, ready);
  const int busy = unit_cycles(kind, instruction);
  // A wait for the tensor cores, or a fence before them, does not go through them.
  const bool passes_by = kind.async == AsyncRole::warpgroup_wait || kind.async == AsyncRole::warpgroup_arrive;
  if (!passes_by) units_.claim(kind, start, busy + (takes_two_passes(kind) ? banks.avoidable() : 0));
  const uint32_t queued = passes_by                                ? UINT32_MAX
                          : kind.variable_latency                  ? queue_depth * busy
                          : kind.async == AsyncRole::warpgroup_mma ? 2 * busy
                                                                   : 0;
  const uint32_t issue = start - std::min(start - ready, queued);
  set_scoreboards(instruction, kind, start, latency.value_or(kind.typical_latency));

  const int yield_cycles = instruction.control.yield ? chip(arch_).yield_cycles : 0;
  const uint32_t stalled = issue + std::max(effective_stall(arch_, instruction.control), yield_cycles);
  const uint32_t next = banks.cycles > 1 || chip(arch_).bank_read_window > 1
                            ? std::max(stalled, read_banks(issue, banks))
                            : stalled;
  const InstructionCost cost{.issue = issue,
                             .waited = issue - now_,
                             .cycles = static_cast<uint16_t>(next - issue),
                             .bank_cycles = static_cast<uint8_t>(next - stalled)};
  last_issue_ = issue;
  now_ = next;
  return cost;
}

uint32_t IssueModel::take_branch() {
  const uint32_t before = now_;
  now_ = std::max(now_, last_issue_ + taken_branch_cycles);
  return now_ - before;
}

}  // namespace warpsmith
