#include "core/schedule/scoreboards.hpp"

#include <array>
#include <utility>

#include "core/analysis/hazards/steps.hpp"
#include "core/base/cancellation.hpp"

namespace warpsmith {
namespace {

constexpr int scoreboard_count = Control::scoreboard_count;
// Keeps the time linear: how many earlier uses each is compared with, and by how many of their waiters.
constexpr size_t max_compared_uses = 256;
constexpr size_t max_compared_waiters = 4;

using Costs = std::array<float, scoreboard_count>;

// The instructions at which a use may be outstanding: (setter, last], and in a loop also [again, again_last].
struct Span {
  uint32_t last = 0;
  uint32_t again = 1;
  uint32_t again_last = 0;
  uint32_t first = 0;  // of both parts
  float latency = 0;

  // The rest is what comparing two uses needs, in one place.
  uint32_t setter = 0;
  uint32_t set_cycle = 0;
  uint32_t again_cycle = 0;  // as if it were set in that cycle, for the second part
  int frequency = 1;
  struct Wait {
    uint32_t index = 0;
    uint32_t cycle = 0;
    int frequency = 1;
    float remaining = 0;  // of this use
  };
  SmallList<Wait, max_compared_waiters> waits;
  Digest shape = 0;  // with a memo: of its setter's id, and of all the rest by its distance from that

  // The cycles that it may still need there. Latencies vary, so this only tends to 0.
  float remaining(const Wait& at) const {
    const bool first_part = setter < at.index && at.index <= last;
    if (!first_part && (at.index < again || again_last < at.index)) return 0;
    const uint32_t elapsed = at.cycle - (first_part ? set_cycle : again_cycle);
    const float fraction = latency / (latency + static_cast<float>(elapsed));
    return latency * fraction * fraction;
  }
};

// What a use meets on each scoreboard.
struct Rivalry {
  Costs costs{};
  uint8_t busy = 0;
  uint8_t awaited = 0;  // the scoreboards that its first waiter waits for anyway
};

// Stands for a set of spans with their scoreboards, as seen from any instruction. Only distances count, so it
// stays the same when lines are added above or below them all.
class SpanSetDigest {
 public:
  void change(const Span& span, uint8_t scoreboard, int by) {
    const uint64_t weight = (digest(span.shape, scoreboard) | 1) * by;
    weights_ += weight;
    moments_ += weight * place_of(span);
  }
  Digest seen_from(const Span& span) const {
    return digest(digest(span.shape, weights_), moments_ - weights_ * place_of(span));
  }

 private:
  static uint64_t place_of(const Span& span) { return span.setter * 0x9e3779b97f4a7c15 + span.set_cycle; }
  uint64_t weights_ = 0, moments_ = 0;
};

// Goes through the uses in order, giving each the scoreboard where it delays others and itself least. The
// uses that overlap on one scoreboard are a group, and a group may move to make room.
class ScoreboardChooser {
 public:
  ScoreboardChooser(const Steps& steps, uint8_t allowed, std::vector<ScoreboardUse>& uses)
      : steps_(steps), flow_(steps.flow), allowed_(allowed), uses_(uses), cycles_(steps.size() + 1) {
    for (size_t index = 0; index < steps.size(); ++index)
      cycles_[index + 1] = cycles_[index] + std::max<uint32_t>(steps.control(index).stall, 2);
    spans_.reserve(uses.size());
    for (const ScoreboardUse& use : uses) spans_.push_back(span_of(use));
    // In a loop of their own, these wait for memory side by side.
    std::ranges::transform(uses, waiter_origins_.begin(), [&](const ScoreboardUse& use) {
      return steps.kernel.instructions[use.waiters.front()].control_origin;
    });
  }

  void run() {
    std::vector<uint64_t> open, given;  // where each starts, then its number
    for (uint32_t use = 0; use < uses_.size(); ++use) {
      (uses_[use].scoreboard == Control::no_scoreboard ? open : given)
          .push_back(uint64_t{spans_[use].first} << 32 | use);
    }
    std::ranges::sort(open);
    std::ranges::sort(given);
    auto next_given = given.begin();
    for (const uint64_t key : open) {
      throw_if_cancelled();
      const auto use = static_cast<uint32_t>(key);
      const Span& span = spans_[use];
      for (; next_given != given.end() && *next_given >> 32 <= span.last; ++next_given)
        activate(static_cast<uint32_t>(*next_given));
      retire_before(span.first);
      for (Group& group : groups_) {
        if (group.last < span.first) group.clear();
      }
      place(use);
      activate(use);
    }
  }

 private:
  struct Active {
    uint32_t use = 0;
    uint32_t last = 0;
    uint32_t first_wait = 0, last_wait = 0;
  };
  struct Group {
    std::vector<uint32_t> uses;
    uint32_t last = 0;
    Costs move_cost{};  // to each scoreboard

    void clear() {
      uses.clear();
      last = 0;
      move_cost = {};
    }
  };

  Span span_of(const ScoreboardUse& use) const {
    const Traits& kind = *steps_[use.setter].traits;
    Span span{.last = use.setter, .again = use.setter + 1};
    span.latency = static_cast<float>(use.write ? kind.typical_latency : kind.typical_read_latency + 1);
    for (const uint32_t waiter : use.waiters) {
      span.last = std::max(span.last, waiter);
      if (waiter > use.setter) continue;
      const Block& home = flow_.blocks[flow_.block_of[use.setter]];
      int loop = home.loop;
      while (loop >= 0 && flow_.loops[loop].span.begin > waiter) loop = flow_.loops[loop].parent;
      const InstructionSpan around =
          loop >= 0 ? flow_.loops[loop].span
                    : InstructionSpan{flow_.blocks[flow_.block_of[waiter]].begin, home.end};
      span.last = std::max(span.last, around.end - 1);
      span.again = std::min(span.again, around.begin);
      span.again_last = std::max(span.again_last, waiter);
    }
    span.first = std::min(use.setter, span.again);
    span.setter = use.setter;
    span.set_cycle = cycles_[use.setter];
    span.again_cycle = span.set_cycle + cycles_[span.again] - cycles_[span.last + 1];
    span.frequency = frequency(flow_, use.setter);
    for (const uint32_t waiter : use.waiters) {
      if (span.waits.full()) break;
      Span::Wait& wait = span.waits.push_back({waiter, cycles_[waiter], frequency(flow_, waiter)});
      wait.remaining = span.remaining(wait);
    }
    if (known_ != nullptr) span.shape = shape_of(use, span);
    return span;
  }

  Digest shape_of(const ScoreboardUse& use, const Span& span) const {
    const auto pair = [](uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; };
    Digest shape = digest(pair(steps_.memo->id(use.setter), span.frequency << 1 | (use.write ? 1 : 0)),
                          pair(span.last - use.setter, span.again - use.setter));
    if (span.again <= use.setter)
      shape = digest(shape, pair(span.again_last - use.setter, span.again_cycle - span.set_cycle));
    for (const uint32_t waiter : use.waiters)
      shape = digest(shape + frequency(flow_, waiter),
                     pair(waiter - use.setter, cycles_[waiter] - span.set_cycle));
    return shape;
  }

  void count(uint32_t use, int by) {
    const ScoreboardUse& own = uses_[use];
    is_active_[use] = by > 0;
    if (known_ != nullptr) active_digest_.change(spans_[use], own.scoreboard, by);
    const Control control = steps_.control(own.setter);
    if ((own.write ? control.write_scoreboard : control.read_scoreboard) == own.scoreboard)
      given_[own.scoreboard] += by;
  }

  void activate(uint32_t use) {
    active_.push_back({use, spans_[use].last, uses_[use].waiters.front(), uses_[use].waiters.back()});
    earliest_end_ = std::min(earliest_end_, spans_[use].last);
    count(use, 1);
  }

  void retire_before(uint32_t index) {
    if (earliest_end_ < index) {
      earliest_end_ = UINT32_MAX;
      std::erase_if(active_, [&](Active own) {
        if (own.last < index)
          count(own.use, -1);
        else
          earliest_end_ = std::min(earliest_end_, own.last);
        return own.last < index;
      });
    }
    if (active_.size() <= max_compared_uses) return;
    const auto kept = active_.end() - max_compared_uses;
    std::for_each(active_.begin(), kept, [&](Active own) { count(own.use, -1); });
    active_.erase(active_.begin(), kept);
  }

  bool waits_at(uint32_t use, uint32_t index) const {
    const auto& waits = spans_[use].waits;
    if (waits.full()) return std::ranges::binary_search(uses_[use].waiters, index);
    return std::ranges::find(waits, index, &Span::Wait::index) != waits.end();
  }

  // What the waits for `use` lose if `other` has the same scoreboard.
  [[gnu::always_inline]] float delay(uint32_t use, uint32_t other, bool may_share_wait) const {
    float worst = 0;
    for (const Span::Wait& wait : spans_[use].waits) {
      const float theirs = spans_[other].remaining(wait);
      if (theirs == 0) continue;
      // From its second iteration on, a loop no longer waits for what was set before it.
      const int times = std::min(wait.frequency, spans_[other].frequency);
      const float own = spans_[use].frequency >= times ? wait.remaining : 0;
      const float lost = (theirs - own) * static_cast<float>(times);
      if (lost > worst && !(may_share_wait && waits_at(other, wait.index))) worst = lost;
    }
    return worst;
  }

  bool is_allowed(int scoreboard) const { return ((allowed_ >> scoreboard) & 1) != 0; }

  Rivalry compare_with_active(uint32_t use) const {
    Rivalry rivalry;
    const Span& span = spans_[use];
    for (const Active own : active_) {
      const uint8_t scoreboard = uses_[own.use].scoreboard;
      float& cost = rivalry.costs[scoreboard];
      // Most are awaited only outside this one's span.
      const bool meets = own.first_wait <= span.last && own.last_wait >= span.first;
      cost = std::max(cost, delay(use, own.use, meets) + (meets ? delay(own.use, use, true) : 0));
      rivalry.busy |= 1U << scoreboard;
      if (meets && waits_at(own.use, uses_[use].waiters.front())) rivalry.awaited |= 1U << scoreboard;
    }
    return rivalry;
  }

  Rivalry rivalry_of(uint32_t use) {
    if (known_ == nullptr) return compare_with_active(use);
    const Digest key = active_digest_.seen_from(spans_[use]);
    const Rivalry* known = known_->find(key);
    return known != nullptr ? *known : known_->add(key, compare_with_active(use));
  }

  void place(uint32_t use) {
    Rivalry rivalry = rivalry_of(use);
    Costs& costs = rivalry.costs;
    const uint32_t waiter = uses_[use].waiters.front();
    const uint8_t awaited = rivalry.awaited | steps_.control(waiter).wait_mask, busy = rivalry.busy;
    // A written waiter cannot take another wait, which then needs a place of its own.
    const bool fixed_waiter = waiter_origins_[use] == ControlOrigin::written;
    const auto rank = [&](int scoreboard) {
      const bool shares_wait = ((awaited >> scoreboard) & 1) != 0;
      const float fee = shares_wait ? 0 : fixed_waiter ? 4 : ((busy >> scoreboard) & 1) != 0 ? 0.02F : 0.01F;
      return costs[scoreboard] + fee;
    };
    int best = -1;
    for (int scoreboard = 0; scoreboard < scoreboard_count; ++scoreboard) {
      if (is_allowed(scoreboard) && (best < 0 || rank(scoreboard) < rank(best))) best = scoreboard;
    }
    if (costs[best] > 0) best = make_room(best, costs);

    uses_[use].scoreboard = static_cast<uint8_t>(best);
    Group& group = groups_[best];
    group.uses.push_back(use);
    group.last = std::max(group.last, spans_[use].last);
    for (int scoreboard = 0; scoreboard < scoreboard_count; ++scoreboard) {
      group.move_cost[scoreboard] = std::max(group.move_cost[scoreboard], costs[scoreboard]);
      groups_[scoreboard].move_cost[best] = std::max(groups_[scoreboard].move_cost[best], costs[scoreboard]);
    }
  }

  // Merges two groups if that costs less than the scoreboard `best` does. Returns the scoreboard to take.
  int make_room(int best, Costs& costs) {
    int from = -1;
    int to = -1;
    float least = costs[best];
    for (int source = 0; source < scoreboard_count; ++source) {
      if (groups_[source].uses.empty() || given_[source] > 0 ||
          groups_[source].uses.size() > max_compared_uses)
        continue;
      for (int target = 0; target < scoreboard_count; ++target) {
        if (target == source || !is_allowed(target) || groups_[source].move_cost[target] >= least) continue;
        least = groups_[source].move_cost[target];
        from = source;
        to = target;
      }
    }
    if (from < 0) return best;

    const Group moved = std::exchange(groups_[from], {});
    for (const uint32_t use : moved.uses) {
      const bool active = is_active_[use];
      if (active) count(use, -1);
      uses_[use].scoreboard = static_cast<uint8_t>(to);
      if (active) count(use, 1);
      groups_[to].uses.push_back(use);
    }
    groups_[to].last = std::max(groups_[to].last, moved.last);
    for (int scoreboard = 0; scoreboard < scoreboard_count; ++scoreboard) {
      groups_[to].move_cost[scoreboard] =
          std::max(groups_[to].move_cost[scoreboard], moved.move_cost[scoreboard]);
      Costs& theirs = groups_[scoreboard].move_cost;
      theirs[to] = std::max(theirs[to], theirs[from]);
    }
    costs[to] = std::max(costs[to], std::exchange(costs[from], 0));
    return from;
  }

  const Steps& steps_;
  const FlowGraph& flow_;
  uint8_t allowed_;
  std::vector<ScoreboardUse>& uses_;
  std::vector<Span> spans_;
  std::vector<ControlOrigin> waiter_origins_ = std::vector<ControlOrigin>(uses_.size());
  std::vector<uint32_t> cycles_;  // at which each instruction issues, roughly
  std::vector<Active> active_;    // uses with a scoreboard that may overlap those to come
  std::vector<bool> is_active_ = std::vector<bool>(uses_.size());
  uint32_t earliest_end_ = UINT32_MAX;         // no active one ends before it
  std::array<int, scoreboard_count> given_{};  // the active ones that cannot move
  SpanSetDigest active_digest_;
  Recall<Rivalry>* known_ = steps_.memo == nullptr ? nullptr : &steps_.memo->table<Recall<Rivalry>>();
  std::array<Group, scoreboard_count> groups_;
};

}  // namespace

void choose_scoreboards(const Steps& steps, uint8_t allowed, std::vector<ScoreboardUse>& uses) {
  for (ScoreboardUse& use : uses) std::ranges::sort(use.waiters);
  ScoreboardChooser(steps, allowed, uses).run();
}

}  // namespace warpsmith
