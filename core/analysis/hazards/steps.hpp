// What the parts of the hazard analysis need of each instruction, worked out once.
#pragma once

#include <array>
#include <map>

#include "core/analysis/flow.hpp"
#include "core/analysis/hazards/conditions.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

struct Step {
  const Traits* traits = nullptr;
  const Access* first_access = nullptr;  // see accesses()
  uint16_t access_count = 0;
  Control control;
  uint8_t stall = 0;  // the effective one
  Condition guard;
  Conditions
      implied;  // in the threads that run it: the guard, the branches that lead here, and what those imply
  bool never = false;               // under @!PT it touches no register, but sets and waits for scoreboards
  uint16_t predicates_written = 0;  // P0 to P6 in bits 0-6, UP0 to UP6 in bits 8-14
  bool boundary =
      false;  // every access must be over: it calls or returns to other code, or resizes the registers
  bool queued = false;           // it may finish later than its stalls can tell
  bool is_plain_branch = false;  // only its guard can make it fall through
  bool ordered = false;          // it is among Steps::ordered()
  uint8_t listed_waits = 0;      // those of `waits.mask` that a DEPBAR has in its operands
  ScoreboardWaits waits;
  ScoreboardWaits guarded_waits{};  // of a DEPBAR whose guard may be false

  // A WARPGROUP.ARRIVE has the registers of the MMAs that follow it: the first warp to reach an MMA starts it
  // for all four.
  std::span<const Access> accesses() const { return {first_access, access_count}; }
  bool always(AsyncRole role) const { return traits->async == role && !guard.exists() && !never; }
  uint8_t sets() const { return scoreboards_set(control); }
  // Also those that it counts down, or waits for under its guard.
  uint8_t awaited() const {
    return waits.mask | scoreboard_bit(waits.counted) | guarded_waits.mask |
           scoreboard_bit(guarded_waits.counted);
  }
};

// Digests of spans of code. Instructions never change places and keep their ids, so a sum serves.
class SpanDigests {
 public:
  explicit SpanDigests(std::vector<Digest> sums) : sums_(std::move(sums)) {}
  Digest operator()(uint32_t begin, uint32_t end) const {
    return sums_.empty() ? 0 : sums_[end] - sums_[begin];
  }

 private:
  std::vector<Digest> sums_;  // up to each instruction
};

class Steps {
 public:
  Steps(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow, KernelMemo* memo = nullptr);
  // With the accesses of each instruction, wherever they lie.
  Steps(const Kernel& kernel, std::span<const std::span<const Access>> accesses, const FlowGraph& flow);
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  // Follows a change of the kernel's control code.
  void set_control(size_t index, Control now) {
    if (now != control(index)) read_control(now, steps_[index], codes_[index]);
  }

  const Step& operator[](size_t index) const { return steps_[index]; }
  size_t size() const { return steps_.size(); }
  // These three are quicker than a walk over the steps.
  Control control(size_t index) const {
    const Code code = codes_[index];
    return {static_cast<uint8_t>(code.stall & 15), code.stall >= 16,
            static_cast<uint8_t>(code.scoreboards >> 4), static_cast<uint8_t>(code.scoreboards & 15),
            code.wait_mask};
  }
  int stall(size_t index) const { return codes_[index].effective_stall; }
  bool sets_any(size_t index) const { return codes_[index].scoreboards != Control::no_scoreboard * 0x11; }
  // A bit for the timing group of each.
  uint64_t groups() const { return groups_; }
  // Those at which a rule of core/machine/ordering.hpp starts.
  const std::vector<uint32_t>& ordered() const { return ordered_; }
  // Whether any block calls it or returns to it.
  bool meets_outside_code() const { return meets_outside_code_; }
  bool has(AsyncRole role) const { return ((roles_ >> static_cast<int>(role)) & 1) != 0; }
  // Those that write a predicate, unless under @!PT.
  const std::vector<uint32_t>& predicate_writers() const { return predicate_writers_; }
  // Those that have an AsyncRole.
  const std::vector<uint32_t>& asynchronous() const { return asynchronous_; }
  std::span<const Access> accesses(size_t index) const { return steps_[index].accesses(); }
  // What holds for every thread that leaves the block by this edge.
  Condition condition(const Block& block, Edge edge) const;
  // The same, with all that it implies.
  Conditions conditions(uint32_t block, Edge edge) const {
    return on_leaving_[block][edge.kind == EdgeKind::fall ? 0 : 1];
  }

  // The first instruction after that one at which the memo may start a part; size() if there is none, or no
  // memo.
  uint32_t next_part(uint32_t index) const { return memo == nullptr ? size() : next_parts_[index]; }
  // Of the steps, with only that part of their control codes. All are 0 without a memo.
  enum class Controls : uint8_t { none, stalls, scoreboards };
  SpanDigests digests(Controls part) const;

  const Kernel& kernel;
  const FlowGraph& flow;
  KernelMemo* const memo;

 private:
  struct Code {
    uint8_t effective_stall = 0;
    uint8_t stall = 0;  // plus 16 with the yield flag
    uint8_t wait_mask = 0, scoreboards = 0;
  };

  void read_control(Control control, Step& step, Code& code) const {
    const uint8_t stall = (control.stall & 15) | (control.yield ? 16 : 0);
    step.control = control;
    step.stall = effective_stalls_[stall];
    code = {step.stall, stall, control.wait_mask,
            static_cast<uint8_t>(control.write_scoreboard << 4 | control.read_scoreboard)};
    step.waits.mask = control.wait_mask;
    if (step.traits->async != AsyncRole::none)
      (step.guard.exists() ? step.guarded_waits : step.waits).mask = control.wait_mask | step.listed_waits;
  }
  template <class Table>
  void describe_all(const Table& accesses);
  void weigh();
  void find_implications();
  void find_handed_over(uint32_t arrival);

  std::vector<Step> steps_;
  std::vector<Code> codes_;
  std::vector<Digest> weights_;  // with a memo: odd digests of all but the control codes
  std::vector<uint32_t> next_parts_;
  std::vector<uint32_t> ordered_, predicate_writers_, asynchronous_;
  uint64_t groups_ = 0;
  std::vector<std::array<Conditions, 2>> on_leaving_;  // by block: falling through, and jumping
  std::map<size_t, std::vector<Access>> handed_over_;
  uint32_t roles_ = 0;
  bool meets_outside_code_ = false;
  std::array<uint8_t, 32> effective_stalls_{};  // by Code::stall
};

// With a memo, the scheduler and the checks get the same. If those are not new, `catch_up` must give them the
// control codes that the kernel has now.
std::shared_ptr<Steps> shared_steps(const Kernel& kernel, std::shared_ptr<const AccessTable> accesses,
                                    std::shared_ptr<const FlowGraph> flow, KernelMemo* memo,
                                    const std::function<void(Steps&)>& catch_up);

}  // namespace warpsmith
