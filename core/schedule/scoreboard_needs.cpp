#include "core/schedule/scoreboard_needs.hpp"

#include <map>

#include "core/analysis/hazards/pending.hpp"
#include "core/analysis/hazards/steps.hpp"
#include "core/machine/timing.hpp"
#include "core/schedule/counted_scoreboards.hpp"
#include "core/schedule/in_flight.hpp"
#include "core/schedule/scoreboards.hpp"

namespace warpsmith {
namespace {

// A setter, one of its fields or scoreboards, and a line that waits for that. They sort in that order.
struct Need {
  uint32_t setter = 0;
  uint8_t which = 0;
  uint32_t waiter = 0;

  uint64_t rank() const { return (uint64_t{setter} << 3 | which) << 29 | waiter; }
};

// Calls `add(setter, which, waiters)` for each use, in order. The waiters lie in `store`.
template <class Add>
void for_each_use(std::vector<Need>& needs, std::vector<uint32_t>& store, Add add) {
  std::ranges::sort(needs, {}, [](const Need& need) { return need.rank(); });
  store.resize(needs.size());
  for (size_t first = 0, end = 0; first < needs.size(); first = end) {
    const Need use = needs[first];
    for (; end < needs.size() && needs[end].setter == use.setter && needs[end].which == use.which; ++end)
      store[end] = needs[end].waiter;
    add(use.setter, use.which, std::span(store).subspan(first, end - first));
  }
}

class ScoreboardSetter {
 public:
  ScoreboardSetter(Kernel& kernel, Steps& steps, std::span<const Editability> editability, Thrift thrift)
      : kernel_(kernel), steps_(steps), flow_(steps.flow), editability_(editability), thrift_(thrift) {}

  void note(const Hazard& hazard) {
    const bool covered = thrift_ == Thrift::none && hazard.kind == HazardKind::missing_wait &&
                         editability_[hazard.producer] == Editability::open;
    if ((hazard.kind != HazardKind::missing_scoreboard && !covered) ||
        editability_[hazard.producer] == Editability::kept)
      return;
    // A scoreboard is of use only if some line can wait for it.
    if (editability_[hazard.producer] == Editability::extended &&
        editability_[hazard.consumer] == Editability::kept)
      return;
    const bool write = hazard.dependence != Dependence::write_after_read;
    if (field(hazard.producer, write) != Control::no_scoreboard) return;
    needs_.push_back({hazard.producer, write, hazard.consumer});
  }

  bool finish() {
    std::vector<ScoreboardUse> uses;
    uses.reserve(needs_.size());
    for_each_use(needs_, waiters_, [&](uint32_t setter, uint8_t write, std::span<uint32_t> waiters) {
      if (!uses.empty() && uses.back().setter == setter) {
        drop_covered_reads(uses.back(), waiters);
        if (uses.back().waiters.empty()) uses.pop_back();
      }
      uses.push_back({setter, write != 0, waiters});
    });
    if (uses.empty()) return false;
    const size_t open = uses.size();
    const std::vector<std::pair<uint32_t, size_t>> early_waits = wait_before_loops(uses);
    const uint8_t taken = add_given(uses);
    // A DEPBAR counts, so nothing else belongs on a scoreboard that one is meant for.
    const auto allowed = static_cast<uint8_t>(
        all_scoreboards & ~(taken == 0 ? 0 : taken & counted_scoreboards(kernel_, steps_.memo)));
    choose_scoreboards(steps_, allowed == 0 ? all_scoreboards : allowed, uses);
    uses.resize(open);
    for (const ScoreboardUse& use : uses) set_field(use.setter, use.write, use.scoreboard);
    for (const auto& [index, use] : early_waits) {
      Control control = steps_.control(index);
      control.wait_mask |= 1U << uses[use].scoreboard;
      set_control(index, control);
    }
    if (thrift_ == Thrift::most) spread(uses, false);
    if (thrift_ != Thrift::most && editability_.size() > long_kernel) spread(in_piles(uses), true);
    return true;
  }

 private:
  // The uses with a waiter for which the analysis has named as many setters as it can. There may be any
  // number more, and a round for each batch of them would be slow.
  std::vector<ScoreboardUse> in_piles(const std::vector<ScoreboardUse>& uses) const {
    std::vector<int> setters(editability_.size());
    for (const ScoreboardUse& use : uses) ++setters[use.waiters.front()];
    std::vector<ScoreboardUse> piled;
    std::ranges::copy_if(uses, std::back_inserter(piled), [&](const ScoreboardUse& use) {
      return use.write && setters[use.waiters.front()] >= most_safe_producers;
    });
    return piled;
  }

  void spread(const std::vector<ScoreboardUse>& uses, bool by_result) {
    const auto kind_of = [&](uint32_t index, bool write) {
      const std::span<const Access> accesses = steps_.accesses(index);
      const Location result = by_result && !accesses.empty() ? location_of(accesses.back().first) : 0;
      return std::tuple(kernel_.instructions[index].form, write, result);
    };
    std::map<std::tuple<const Form*, bool, Location>, uint8_t> chosen;
    for (const ScoreboardUse& use : uses) chosen.try_emplace(kind_of(use.setter, use.write), use.scoreboard);
    for (uint32_t index = 0; index < editability_.size() && !chosen.empty(); ++index) {
      for (const bool write : {false, true}) {
        const auto alike = chosen.find(kind_of(index, write));
        if (alike != chosen.end() && editability_[index] == Editability::open &&
            field(index, write) == Control::no_scoreboard)
          set_field(index, write, alike->second);
      }
    }
  }

  uint8_t field(uint32_t index, bool write) const {
    return write ? steps_.control(index).write_scoreboard : steps_.control(index).read_scoreboard;
  }
  void set_field(uint32_t index, bool write, uint8_t scoreboard) {
    Control control = steps_.control(index);
    (write ? control.write_scoreboard : control.read_scoreboard) = scoreboard;
    set_control(index, control);
  }
  void set_control(uint32_t index, Control control) {
    steps_.set_control(index, kernel_.instructions[index].control = control);
  }

  // Where the results are waited for first, that wait also frees the sources.
  void drop_covered_reads(ScoreboardUse& sources, std::span<const uint32_t> readers) const {
    const uint32_t setter = sources.setter;
    const auto covered = std::ranges::remove_if(sources.waiters, [&](uint32_t overwriter) {
      return std::ranges::any_of(readers, [&](uint32_t reader) {
        const bool follows = setter < reader && flow_.block_of[reader] == flow_.block_of[setter];
        if (follows) return reader <= overwriter || overwriter <= setter;
        return reader <= overwriter && flow_.block_of[reader] == flow_.block_of[overwriter];
      });
    });
    sources.waiters = sources.waiters.first(sources.waiters.size() - covered.size());
  }

  // The line through which the outermost loop that holds `waiter` but not `setter` is entered.
  std::optional<uint32_t> line_before_loop(uint32_t setter, uint32_t waiter) const {
    int loop = flow_.blocks[flow_.block_of[waiter]].loop;
    if (loop < 0 || flow_.loops[loop].span.begin <= setter) return {};
    while (flow_.loops[loop].parent >= 0 && flow_.loops[flow_.loops[loop].parent].span.begin > setter) {
      loop = flow_.loops[loop].parent;
    }
    const Block& header = flow_.blocks[flow_.loops[loop].header];
    const uint32_t before = header.begin - 1;
    const bool falls = std::ranges::count(header.predecessors, EdgeKind::fall, &Edge::kind) > 0;
    if (!falls || before <= setter + 1) return {};
    // A load that waited there would start late.
    const Instruction& line = kernel_.instructions[before];
    if (line.control_origin != ControlOrigin::missing || traits(kernel_.arch, line).variable_latency)
      return {};
    return before;
  }

  // A wait inside a loop for what is set before it would tie up the scoreboard on every iteration. Returns
  // each line that is to wait instead, with the use.
  std::vector<std::pair<uint32_t, size_t>> wait_before_loops(std::vector<ScoreboardUse>& uses) const {
    std::vector<bool> waits_anyway(editability_.size());
    for (const ScoreboardUse& use : uses) {
      for (const uint32_t waiter : use.waiters) {
        if (frequency(flow_, use.setter) >= frequency(flow_, waiter)) waits_anyway[waiter] = true;
      }
    }
    std::vector<std::pair<uint32_t, size_t>> waits;
    for (size_t use = 0; use < uses.size(); ++use) {
      for (uint32_t& waiter : uses[use].waiters) {
        const std::optional<uint32_t> before = line_before_loop(uses[use].setter, waiter);
        if (!before || waits_anyway[waiter]) continue;
        waiter = *before;
        waits.emplace_back(waiter, use);
      }
    }
    return waits;
  }

  // Adds the uses of the scoreboards that are set already, and returns those as a mask.
  uint8_t add_given(std::vector<ScoreboardUse>& uses) {
    uint8_t taken = 0;
    for (size_t index = 0; index < steps_.size(); ++index) taken |= scoreboards_set(steps_.control(index));
    if (taken == 0) return 0;
    std::vector<Need> given;
    for (const ScoreboardLink& link : find_scoreboard_links(steps_))
      given.push_back({link.setter, link.scoreboard, link.waiter});
    for_each_use(given, given_waiters_,
                 [&](uint32_t setter, uint8_t scoreboard, std::span<uint32_t> waiters) {
                   uses.push_back({setter, field(setter, true) == scoreboard, waiters, scoreboard});
                 });
    return taken;
  }

  Kernel& kernel_;
  Steps& steps_;
  const FlowGraph& flow_;
  std::span<const Editability> editability_;
  Thrift thrift_;
  std::vector<Need> needs_;
  std::vector<uint32_t> waiters_, given_waiters_;
};

}  // namespace

bool set_scoreboards(Kernel& kernel, Steps& steps, std::span<const Editability> editability,
                     std::span<const Hazard> hazards, Thrift thrift) {
  ScoreboardSetter setter(kernel, steps, editability, thrift);
  for (const Hazard& hazard : hazards) setter.note(hazard);
  return setter.finish();
}

}  // namespace warpsmith
