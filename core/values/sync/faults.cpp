#include "core/values/sync/faults.hpp"

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/cubin/resources.hpp"
#include "core/program/linkage.hpp"
#include "core/values/sync/judges.hpp"
#include "core/values/sync/walker.hpp"

namespace warpsmith::sync {
namespace {

// What a parameter most often gives here is the number of stages, or of the last one. One that is too large
// would run past the end of the ring.
constexpr uint32_t parameter_stand_in = 2;
// Without launch bounds: a warpgroup for each of three roles.
constexpr uint32_t usual_threads = 384;
constexpr size_t fruitless_walks = 6, walks_in_a_round = 8, most_walks = 240;
constexpr uint64_t survey_work = 600'000, most_work = 4'000'000;

Environment usual_environment(const Kernel& kernel) {
  const Resources resources = stated_resources(kernel);
  const auto bound = static_cast<uint32_t>(std::min<uint64_t>(resources.block_threads.value, 1024));
  const bool fits = resources.required_block && volume(*resources.required_block) <= 1024;
  const Launch launch{
      .grid = Dimensions{128, 1, 1},
      .block = fits ? *resources.required_block : Dimensions{bound != 0 ? bound : usual_threads, 1, 1}};
  return {kernel, launch, parameter_stand_in};
}

class Search {
 public:
  Search(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment)
      : analysis_(analysis),
        slice_(slice),
        walker_(analysis, slice_, environment),
        warps_((volume(environment.block()) + warp_size - 1) / warp_size),
        block_is_stated_(stated_resources(analysis.kernel()).block_threads.value != 0) {
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) survey(warp);
    // A role that one warp has alone is easy to miss by chance.
    for (int round = 0; round < 3 && misses_copies(); ++round) {
      for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
        if (!warps_[warp].leads) survey(warp);
      }
    }
    seek_stores();
  }

  const std::vector<WarpWalks>& warps() const { return warps_; }

  std::vector<Fault> find_faults() {
    for (;;) {
      const Verdicts verdicts = judge();
      bool more = false;
      for (const auto& [warp, suspect] : verdicts.suspects()) {
        // A place that walks seldom get to is given up.
        const size_t done = warps_[warp].walks.size();
        if ((suspect.agreeing + 1) * most_walks < enough_walks * done) continue;
        walker_.aim_at(suspect.instruction);
        const size_t goal = std::min(done + std::max(done / 2, walks_in_a_round), most_walks);
        for (; warps_[warp].walks.size() < goal && walker_.work() < most_work; more = true) walk(warp);
      }
      if (!more) return verdicts.agreed();
    }
  }

 private:
  Siblings siblings() const {
    if (block_is_stated_) return Siblings::present;
    const bool has_bar =
        std::ranges::any_of(slice_.steps, [](const Step& step) { return step.role == Role::block_wait; });
    return has_bar ? Siblings::likely : Siblings::unknown;
  }

  // Returns whether it reached an instruction that no walk had.
  bool add(uint32_t warp, Walk walk) {
    const bool fresh = is_fresh(walk);
    walker_.recorder().note_reached(walk);
    warps_[warp].walks.push_back(std::move(walk));
    return fresh;
  }
  bool is_fresh(const Walk& walk) const {
    return !std::ranges::all_of(walk.firsts, [&](uint32_t instruction) { return is_reached(instruction); });
  }
  bool is_reached(uint32_t instruction) const { return walker_.recorder().is_reached(instruction); }
  bool misses_copies() const {
    return walker_.work() < survey_work && std::ranges::any_of(
                                               slice_.steps,
                                               [&](const Step& step) {
                                                 return step.role == Role::tile_load &&
                                                        !is_reached(step.instruction);
                                               });
  }
  bool walk(uint32_t warp) {
    constexpr std::array lengths{Length::mixed, Length::inner, Length::outer, Length::inner};
    return add(warp, walker_.walk(warp, ++seed_, lengths[warps_[warp].walks.size() % lengths.size()]));
  }

  // Whether the warp gets somewhere that no leader does, with the same guesses.
  bool shows_new_role(uint32_t warp) {
    Walk probe = walker_.walk(warp, ++seed_, Length::probe);
    for (uint32_t other = 0; other < warps_.size() && probe.guessed && is_fresh(probe); ++other) {
      if (warps_[other].leads) add(other, walker_.walk(other, seed_, Length::probe));
    }
    return add(warp, std::move(probe));
  }

  // Walks until that shows nothing new, and aims at what lies between the places that the role has reached.
  void explore(uint32_t warp) {
    const auto go_on = [&](size_t patience) {
      for (size_t left = patience; left > 0 && walker_.work() < survey_work;)
        left = walk(warp) ? patience : left - 1;
    };
    go_on(fruitless_walks);
    uint32_t first = no_instruction, last = 0;
    for (const Walk& own : warps_[warp].walks) {
      for (const Event& event : own.events) {
        if (event.action < Action::fill || event.action > Action::write) continue;
        first = std::min(first, event.instruction);
        last = std::max(last, event.instruction);
      }
    }
    const std::vector<uint32_t>& block_of = analysis_.flow().block_of;
    const std::vector<bool> open = walker_.open_blocks(warp);
    uint32_t tried = no_instruction;
    for (const Step& step : slice_.steps) {
      const Role role = step.role;
      if (step.instruction < first || step.instruction > last || is_reached(step.instruction) ||
          role == Role::none || role == Role::wait || role == Role::access || role == Role::exit ||
          block_of[step.instruction] == tried || !open[block_of[step.instruction]])
        continue;
      tried = block_of[step.instruction];
      walker_.aim_at(step.instruction);
      go_on(2);
    }
    walker_.aim_at(no_instruction);
  }

  // A kernel may have several endings, of which a parameter picks one. Each is tried with short walks of the
  // role that gets nearest before it.
  void seek_stores() {
    uint32_t nearest = 0;
    std::vector<uint32_t> roles(analysis_.kernel().instructions.size());
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
      for (const Walk& own : warps_[warp].walks) {
        for (const Event& event : own.events) {
          if (warps_[warp].leads && roles[event.instruction] == 0) roles[event.instruction] = warp + 1;
        }
      }
    }
    for (const Step& step : slice_.steps) {
      if (roles[step.instruction] != 0) nearest = roles[step.instruction];
      if (step.role != Role::tile_store || nearest == 0 || is_reached(step.instruction)) continue;
      walker_.aim_at(step.instruction);
      for (int tries = 0; tries < 4 && !is_reached(step.instruction) && walker_.work() < 2 * survey_work;
           ++tries)
        add(nearest - 1, walker_.walk(nearest - 1, ++seed_, Length::probe));
    }
    walker_.aim_at(no_instruction);
  }

  void survey(uint32_t warp) {
    WarpWalks& own = warps_[warp];
    own.leads = shows_new_role(warp) || (own.walks.back().guessed && shows_new_role(warp));
    if (own.leads && own.walks.back().guessed) explore(warp);
    // Or it does the same as another, but for the waits.
    const auto does = [&](Action action) {
      return std::ranges::any_of(own.walks[0].events, [&](const Event& event) {
        return event.action == action && (action == Action::read || is_mbarrier(event.channel));
      });
    };
    own.leads |= block_is_stated_ && warp == 1 && does(Action::read) && !does(Action::wait);
  }

  Verdicts judge() const {
    const Protocol protocol(walker_.recorder().survey(warps_));
    const MbarrierJudge mbarriers(analysis_, slice_, protocol);
    Verdicts verdicts(siblings());
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
      mbarriers.judge(warp, verdicts);
      if (!warps_[warp].leads) continue;
      judge_buffers(protocol, warp, verdicts);
      judge_background(protocol, warp, verdicts);
    }
    verdicts.count();
    return verdicts;
  }

  const KernelAnalysis& analysis_;
  const Slice& slice_;
  Walker walker_;
  std::vector<WarpWalks> warps_;
  bool block_is_stated_;
  uint32_t seed_ = 0;
};

// Of all that a search looks at. Most edits are to arithmetic, which is not among it.
Digest search_digest(const KernelAnalysis& analysis, const Slice& slice, KernelMemo& memo) {
  Digest key = layout_digest(analysis.kernel(), memo);
  const auto add = [&](auto... values) { ((key = digest(key, static_cast<uint64_t>(values))), ...); };
  for (const Step& step : slice.steps) {
    const Role role = step.role;
    add(step.instruction, memo.id(step.instruction), step.computes, step.decides, step.estimates, step.blind,
        role, step.waits.mask, step.waits.counted, step.waits.remaining,
        counting_scoreboard(role, analysis[step.instruction].control));
  }
  for (const Stretch& own : find_stretches(analysis)) {
    add(own.end, own.block, own.kind, own.gathers, own.usual, own.leaves, own.table_load,
        slice.landing[own.block], slice.branch_matters[own.block]);
    if (own.kind != FlowKind::next) add(memo.id(own.end - 1));
    if (own.table_load != no_instruction) add(memo.id(own.table_load));
    for (const Edge edge : analysis.flow().blocks[own.block].successors) add(edge.block, edge.kind);
  }
  return key;
}

}  // namespace

std::vector<WarpWalks> survey_warps(const KernelAnalysis& analysis) {
  const Environment environment = usual_environment(analysis.kernel());
  return Search(analysis, find_slice(analysis, environment), environment).warps();
}

std::vector<Fault> find_faults(const KernelAnalysis& analysis) {
  if (is_function(analysis.kernel()) || !works_asynchronously(analysis)) return {};
  const Environment environment = usual_environment(analysis.kernel());
  const Slice slice = find_slice(analysis, environment);
  const auto key = [&](KernelMemo& memo) { return search_digest(analysis, slice, memo); };
  return recalled(analysis.memo(), key, [&] { return Search(analysis, slice, environment).find_faults(); });
}

}  // namespace warpsmith::sync
