#include "core/schedule/controls.hpp"

#include <numeric>
#include <utility>

#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/steps.hpp"
#include "core/analysis/locations.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/ordering.hpp"
#include "core/machine/timing.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/schedule/counted_scoreboards.hpp"
#include "core/schedule/in_flight.hpp"
#include "core/schedule/insert_lines.hpp"
#include "core/schedule/reuse.hpp"
#include "core/schedule/scoreboard_needs.hpp"

namespace warpsmith {
namespace {

// Three or four are usual, but a function's first read may take one for each of its calls. What is left after
// the last is reported by the checks.
constexpr int max_rounds = 256;

// What an instruction asks of its own stall.
struct StallRules {
  uint8_t settling = 1;
  uint8_t yields_from = UINT8_MAX;
  uint8_t pipe_cycles = 0;  // for which it holds its unit
  Pipe pipe = Pipe::none;
  bool drains = false;
  bool may_yield_freely = false;

  StallRules(Arch arch, const Instruction& instruction, bool flags_stay)
      : settling(settling_stall(arch, instruction)), drains(warpsmith::drains(arch, instruction)) {
    const Traits& kind = traits(arch, instruction);
    pipe = kind.pipe;
    if (holds_pipe(arch, kind)) pipe_cycles = std::min<int>(kind.issue_interval, Control::max_stall);
    may_yield_freely = holds_pipe(arch, kind) && kind.effect == Effect::none && pipe != Pipe::tensor;
    // As NVIDIA's compiler does: let another warp in during a real gap. From sm_70 the flag voids reuse.
    // Matrix instructions of one warp run best back to back.
    const bool keeps_sources = flags_stay && chip(arch).yield_voids_reuse &&
                               std::ranges::any_of(instruction.operands, &Operand::reuse);
    if (!keeps_sources && pipe != Pipe::tensor)
      yields_from = std::max<int>(settling + 1, chip(arch).yield_from_stall);
  }

  Control stalled(Arch arch, Control control, int stall) const {
    control = with_stall(arch, control, drains ? 0 : stall);
    control.yield |= stall >= yields_from;
    return control;
  }
};

auto stall_rules(const Kernel& kernel, KernelMemo* memo) {
  return PerInstruction(memo, [&kernel](uint32_t index) {
    return StallRules(kernel.arch, kernel.instructions[index], kernel.reuse_written);
  });
}

// The cycles added to each stall, with sums over spans: a Fenwick tree.
class Raises {
 public:
  explicit Raises(size_t count = 0) : sums_(count + 1) {}
  void add(uint32_t index, int cycles) {
    for (size_t at = index + 1; at < sums_.size(); at += at & -at) sums_[at] += cycles;
  }
  int within(uint32_t begin, uint32_t end) const { return before(end) - before(begin); }

 private:
  int before(uint32_t end) const {
    int sum = 0;
    for (size_t at = end; at > 0; at &= at - 1) sum += sums_[at];
    return sum;
  }
  std::vector<int> sums_;
};

class ControlAssigner {
 public:
  ControlAssigner(Kernel& kernel, std::vector<Editability> editability, KernelMemo* memo)
      : kernel_(kernel),
        memo_(memo),
        arch_(kernel.arch),
        editability_(std::move(editability)),
        former_(editability_.size()) {
    std::iota(former_.begin(), former_.end(), 0);
  }

  std::vector<int32_t> run(Bounds bounds) {
    adds_waits_ = bounds == Bounds::checked;
    set_commit_scoreboards(kernel_, memo_);
    HazardOptions options;
    for (int round = 0; round < max_rounds; ++round) {
      if (!steps_) {
        flow_ = shared_flow(kernel_, memo_);
        steps_ = shared_steps(kernel_, shared_accesses(kernel_, memo_), flow_, memo_, [this](Steps& steps) {
          for (uint32_t index = 0; index < steps.size(); ++index)
            steps.set_control(index, line(index).control);
        });
        rules_.emplace(stall_rules(kernel_, memo_));
        options = {.safe_latencies = !adds_waits_,
                   .hazards_only = true,
                   .controls_only = !adds_waits_,
                   .side_by_side = true};
      }
      // Before any scoreboard is set, what a branch skips the use of stays pending for good.
      options.forgets_piles = round == 0 && !adds_waits_ && editability_.size() > long_kernel;
      const std::vector<Hazard> hazards = find_hazards(*steps_, options).hazards;
      // Stalls only grow, and the scheduler's waits do not depend on them. So what is mended stays so.
      const auto has = [&](HazardKind kind) { return std::ranges::count(hazards, kind, &Hazard::kind) != 0; };
      options.skips_short_stalls |= !adds_waits_ && !has(HazardKind::stall_too_short);
      options.skips_missing_waits = !adds_waits_ && !options.forgets_piles &&
                                    !has(HazardKind::missing_wait) && !has(HazardKind::missing_scoreboard);
      raises_ = Raises(editability_.size());
      new_waits_.assign(editability_.size(), 0);
      changed_ = set_scoreboards(kernel_, *steps_, editability_, hazards, thrift_in(round));
      // Which waits are needed is known only once every scoreboard is set.
      const bool settled = !changed_;
      // What is added within blocks often serves the hazards between them too.
      for (const bool straight : {true, false}) {
        for (const Hazard& hazard : hazards) {
          throw_if_cancelled();
          if (straight) fetch_ahead(kernel_.instructions, hazard.consumer);
          if (is_straight(hazard) == straight) resolve(hazard, settled);
        }
      }
      if (!added_.empty()) {
        add_lines();
        steps_.reset();
        continue;
      }
      if (!changed_ && !options.forgets_piles) break;
    }
    return std::move(former_);
  }

 private:
  Instruction& line(uint32_t index) const { return kernel_.instructions[index]; }
  Control control(uint32_t index) const { return steps_->control(index); }
  void change_control(uint32_t index, Control now) {
    steps_->set_control(index, line(index).control = now);
    changed_ = true;
  }
  bool is_free(uint32_t index) const { return editability_[index] != Editability::kept; }
  const Block& block_at(uint32_t index) const { return flow_->blocks[flow_->block_of[index]]; }
  void change_stall(uint32_t index, int stall) {
    change_control(index, (*rules_)[index].stalled(arch_, control(index), stall));
  }
  // Each round takes a pass over the kernel, and most kernels have all their scoreboards after the first.
  Thrift thrift_in(int round) const {
    const int careful_rounds = editability_.size() > long_kernel ? 1 : 8;
    if (round < careful_rounds) return Thrift::none;
    return round < careful_rounds + 4 ? Thrift::some : Thrift::most;
  }
  bool is_straight(const Hazard& hazard) const {
    return hazard.producer < hazard.consumer && block_at(hazard.consumer).begin <= hazard.producer;
  }

  void resolve(const Hazard& hazard, bool settled) {
    switch (hazard.kind) {
      case HazardKind::stall_too_short:
      case HazardKind::wait_too_soon:
        return add_cycles(hazard);
      case HazardKind::missing_wait:
        if (settled) add_wait(hazard);
        return;
      case HazardKind::missing_scoreboard:
        return;
      case HazardKind::copy_not_awaited:
        return await_copies(hazard);
      case HazardKind::warpgroup_not_awaited:
        return add_wait_line(hazard.consumer, make_line(arch_, "WARPGROUP.DEPBAR.LE", "gsb0"));
      case HazardKind::warpgroup_not_arrived:
        return add_wait_line(hazard.consumer, make_line(arch_, "WARPGROUP.ARRIVE"));
    }
  }

  // The nearest line that may change and suits, from `last` back to the producer or the start of the block.
  template <class Suits>
  std::optional<uint32_t> line_up_to(uint32_t last, const Hazard& hazard, Suits suits) const {
    constexpr uint32_t max_distance = 64;
    uint32_t first = std::max(block_at(last).begin, last - std::min(last, max_distance));
    if (hazard.producer <= last) first = std::max(first, hazard.producer);
    for (uint32_t index = last + 1; index-- > first;) {
      if (is_free(index) && suits(index)) return index;
    }
    return {};
  }

  // What this round has added so far to the hazard's path.
  int raised_on_path(const Hazard& hazard) const {
    if (is_straight(hazard)) return raises_.within(hazard.producer, hazard.consumer);
    const Block& from = block_at(hazard.producer);
    const Block& to = block_at(hazard.consumer);
    const Block& through = block_at(hazard.previous);
    const int between = &through == &from || &through == &to ? 0 : raises_.within(through.begin, through.end);
    return raises_.within(hazard.producer, from.end) + between + raises_.within(to.begin, hazard.consumer);
  }

  void add_cycles(const Hazard& hazard) {
    if (hazard.subject == HazardSubject::own_stall) {
      if (!is_free(hazard.consumer)) return;
      change_stall(hazard.consumer, hazard.needed);
      return;
    }
    int missing = hazard.needed - hazard.given - raised_on_path(hazard);
    const auto has_room = [&](uint32_t index) { return steps_->stall(index) < Control::max_stall; };
    while (missing > 0) {
      std::optional<uint32_t> index = line_up_to(hazard.previous, hazard, has_room);
      if (!index && is_free(hazard.producer) && has_room(hazard.producer)) index = hazard.producer;
      // Lines that all have control codes get no NOP: the one before the block stalls longer.
      if (!index && editability_[hazard.consumer] == Editability::extended && has_room(hazard.previous)) {
        index = hazard.previous;
        line(*index).control_origin = ControlOrigin::worked_out;
      }
      if (!index) break;
      const int before = steps_->stall(*index);
      const int more = std::min(missing, Control::max_stall - before);
      change_stall(*index, before + more);
      raises_.add(*index, more);
      missing -= more;
    }
    if (missing <= 0 || !(is_free(hazard.producer) || is_free(hazard.consumer))) return;
    if (added_.contains(hazard.consumer)) return;
    Instruction& idle = added_[hazard.consumer].emplace_back(make_line(arch_, "NOP"));
    idle.control = stalled_control(kernel_, idle, std::min(missing, Control::max_stall));
    if (is_straight(hazard)) raises_.add(hazard.consumer - 1, idle.control.stall);
  }

  void add_wait(const Hazard& hazard) {
    const uint32_t consumer = hazard.consumer;
    const uint8_t bit = scoreboard_bit(hazard.scoreboard);
    if (!is_free(consumer) && editability_[hazard.producer] < Editability::open) return;
    if (((control(consumer).wait_mask | new_waits_[consumer]) & bit) != 0) return;
    new_waits_[consumer] |= bit;
    const std::optional<uint32_t> place =
        is_free(consumer)
            ? consumer
            : line_up_to(consumer, hazard, [&](uint32_t index) { return index != hazard.producer; });
    // If an earlier line has the wait already, the scoreboard is set after that line.
    if (place && (control(*place).wait_mask & bit) == 0) {
      Control waiting = control(*place);
      waiting.wait_mask |= bit;
      return change_control(*place, waiting);
    }
    std::vector<Instruction>& lines = added_[consumer];
    if (lines.empty()) lines.push_back(make_line(arch_, "NOP"));
    lines.front().control.wait_mask |= bit;
  }

  // Once for each place: if the first did not help, another will not.
  bool takes_wait_line(uint32_t index, Symbol mnemonic) const {
    const bool has_one = index > 0 && former_[index - 1] < 0 && line(index - 1).mnemonic == mnemonic;
    return adds_waits_ && !has_one && !added_.contains(index);
  }

  void add_wait_line(uint32_t index, const Instruction& wait) {
    if (takes_wait_line(index, wait.mnemonic)) added_[index].push_back(wait);
  }

  void await_copies(const Hazard& hazard) {
    const uint32_t place = hazard.previous;
    if (!commit_scoreboard_) commit_scoreboard_ = commit_scoreboard(kernel_);
    const uint8_t scoreboard = *commit_scoreboard_;
    const Instruction wait = make_line(arch_, "DEPBAR.LE", "SB" + std::to_string(scoreboard));
    if (!takes_wait_line(place, wait.mnemonic)) return;
    // The nearest of the copies and commits above tells whether all is committed.
    uint32_t above = place;
    AsyncRole role = AsyncRole::none;
    while (above > 0 && role != AsyncRole::copy && role != AsyncRole::copy_commit) {
      role = traits(arch_, line(--above)).async;
    }
    if (role != AsyncRole::copy_commit || control(above).write_scoreboard != scoreboard ||
        hazard.producer > place) {
      Instruction& commit = added_[place].emplace_back(make_line(arch_, "LDGDEPBAR"));
      commit.control = {.stall = scoreboard_latency, .write_scoreboard = scoreboard};
    }
    added_[place].push_back(wait);
  }

  void add_lines() {
    for (auto& [index, lines] : added_) {
      for (Instruction& added : lines) {
        added.control =
            stalled_control(kernel_, added, std::max<int>(added.control.stall, settling_stall(arch_, added)));
      }
    }
    std::vector<Editability> editability;
    std::vector<int32_t> former;
    const std::vector<int32_t> moved = insert_lines(kernel_, std::exchange(added_, {}));
    if (memo_ != nullptr) memo_->add_padding(moved);
    for (const int32_t index : moved) {
      editability.push_back(index < 0 ? Editability::open : editability_[index]);
      former.push_back(index < 0 ? -1 : former_[index]);
    }
    editability_ = std::move(editability);
    former_ = std::move(former);
  }

  Kernel& kernel_;
  KernelMemo* memo_;
  Arch arch_;
  std::vector<Editability> editability_;
  std::vector<int32_t> former_;
  std::shared_ptr<const FlowGraph> flow_;
  std::shared_ptr<Steps> steps_;  // their control codes are the kernel's, and quicker to read
  std::optional<decltype(stall_rules(kernel_, memo_))> rules_;
  bool adds_waits_ = false;
  std::optional<uint8_t> commit_scoreboard_;

  // Of this round.
  bool changed_ = false;
  Raises raises_;
  std::vector<uint8_t> new_waits_;  // by consumer
  NewLines added_;
};

}  // namespace

std::vector<int32_t> assign_controls(Kernel& kernel, std::vector<Editability> editability, Bounds bounds,
                                     KernelMemo* memo) {
  return ControlAssigner(kernel, std::move(editability), memo).run(bounds);
}

std::vector<uint32_t> open_lines(const Kernel& kernel, KernelMemo* memo) {
  return select(kernel, memo, [memo](const Instruction& own) {
    return own.control_origin == ControlOrigin::missing ||
           (memo != nullptr && own.control_origin == ControlOrigin::worked_out);
  });
}

void start_controls(Kernel& kernel, KernelMemo* memo) {
  const auto rules = stall_rules(kernel, memo);
  const Arch arch = kernel.arch;
  std::vector<Instruction>& lines = kernel.instructions;
  const bool pairs = chip(arch).dual_issue;
  auto label = kernel.labels.begin();
  for (const uint32_t index : open_lines(kernel, memo)) {
    throw_if_cancelled();
    fetch_ahead(lines, index);
    const StallRules own = rules[index];
    int stall = own.settling;
    if (pairs && stall == 1 && index + 1 < lines.size()) {
      while (label != kernel.labels.end() && label->index <= index) ++label;
      const bool labelled = label != kernel.labels.end() && label->index == index + 1;
      const bool second = index > 0 && lines[index - 1].control.stall == 0;
      if (!labelled && !second && can_dual_issue(arch, lines[index], lines[index + 1])) stall = 0;
    }
    if (own.pipe_cycles > stall && index + 1 < lines.size() && rules[index + 1].pipe == own.pipe)
      stall = own.pipe_cycles;
    lines[index].control = own.stalled(arch, {}, stall);
    lines[index].control_origin = ControlOrigin::missing;
  }
}

bool let_other_warps_in(Kernel& kernel, std::span<Control> controls, const std::vector<bool>& open,
                        const std::vector<ReuseFlags>& flags, KernelMemo* memo) {
  const auto rules = stall_rules(kernel, memo);
  const Chip& rule = chip(kernel.arch);
  bool changed = false;
  int since = 0;
  for (size_t index = 0; index < open.size() && rule.yield_period != 0; ++index) {
    Control& control = controls[index];
    since = control.yield ? 0 : since + control.stall;
    if (since < rule.yield_period || control.stall < rule.yield_cycles || !open[index] ||
        flags[index].set != 0 || !rules[index].may_yield_freely)
      continue;
    changed = control.yield = kernel.instructions[index].control.yield = true;
    since = 0;
  }
  return changed;
}

Control stalled_control(const Kernel& kernel, const Instruction& instruction, int stall) {
  return StallRules(kernel.arch, instruction, kernel.reuse_written)
      .stalled(kernel.arch, instruction.control, stall);
}

}  // namespace warpsmith
