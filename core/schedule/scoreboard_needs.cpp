#include "core/schedule/scoreboard_needs.hpp"

#include <map>

#include "core/machine/timing.hpp"
#include "core/schedule/counted_scoreboards.hpp"
#include "core/schedule/in_flight.hpp"
#include "core/schedule/scoreboards.hpp"

namespace warpsmith {
namespace {

// By setter, and whether it is for the results.
using Needs = std::map<std::pair<uint32_t, bool>, std::vector<uint32_t>>;

class ScoreboardSetter {
 public:
  ScoreboardSetter(Kernel& kernel, const FlowGraph& flow, std::span<const Editability> editability)
      : kernel_(kernel), flow_(flow), editability_(editability) {}

  void note(const Hazard& hazard) {
    // A line with no control code gets a scoreboard of its own, even where a later one would cover it.
    const bool covered =
        hazard.kind == HazardKind::missing_wait && editability_[hazard.producer] == Editability::open;
    if ((hazard.kind != HazardKind::missing_scoreboard && !covered) ||
        editability_[hazard.producer] == Editability::kept)
      return;
    // A scoreboard is of use only if some line can wait for it.
    if (editability_[hazard.producer] == Editability::extended &&
        editability_[hazard.consumer] == Editability::kept)
      return;
    const bool write = hazard.dependence != Dependence::write_after_read;
    if (field(hazard.producer, write) != Control::no_scoreboard) return;
    needs_[{hazard.producer, write}].push_back(hazard.consumer);
  }

  bool finish(const AccessTable& accesses) {
    drop_covered_reads();
    if (needs_.empty()) return false;
    std::vector<ScoreboardUse> uses;
    for (auto& [key, waiters] : needs_) uses.push_back({key.first, key.second, std::move(waiters)});
    const size_t open = uses.size();
    const std::vector<std::pair<uint32_t, size_t>> early_waits = wait_before_loops(uses);
    const uint8_t taken = add_given(accesses, uses);
    // A DEPBAR counts, so nothing else belongs on a scoreboard that one is meant for.
    const auto allowed =
        static_cast<uint8_t>(all_scoreboards & ~(taken == 0 ? 0 : taken & counted_scoreboards(kernel_)));
    choose_scoreboards(kernel_, flow_, allowed == 0 ? all_scoreboards : allowed, uses);
    for (const ScoreboardUse& use : std::span(uses).first(open))
      field(use.setter, use.write) = use.scoreboard;
    for (const auto& [index, use] : early_waits)
      kernel_.instructions[index].control.wait_mask |= 1U << uses[use].scoreboard;
    return true;
  }

 private:
  uint8_t& field(uint32_t index, bool write) const {
    Control& control = kernel_.instructions[index].control;
    return write ? control.write_scoreboard : control.read_scoreboard;
  }

  // Where the results are waited for first, that wait also frees the sources.
  void drop_covered_reads() {
    for (auto need = needs_.begin(); need != needs_.end();) {
      const uint32_t setter = need->first.first;
      const auto results = needs_.find({setter, true});
      if (!need->first.second && results != needs_.end()) {
        std::erase_if(need->second, [&](uint32_t overwriter) {
          return std::ranges::any_of(results->second, [&](uint32_t reader) {
            const bool follows = setter < reader && flow_.block_of[reader] == flow_.block_of[setter];
            if (follows) return reader <= overwriter || overwriter <= setter;
            return reader <= overwriter && flow_.block_of[reader] == flow_.block_of[overwriter];
          });
        });
      }
      need = need->second.empty() ? needs_.erase(need) : std::next(need);
    }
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
  uint8_t add_given(const AccessTable& accesses, std::vector<ScoreboardUse>& uses) const {
    uint8_t taken = 0;
    for (const Instruction& instruction : kernel_.instructions) taken |= scoreboards_set(instruction.control);
    if (taken == 0) return 0;
    std::map<std::pair<uint32_t, uint8_t>, std::vector<uint32_t>> waiters;
    for (const ScoreboardLink& link : find_hazards(kernel_, accesses, flow_, {.links = true}).links) {
      waiters[{link.setter, link.scoreboard}].push_back(link.waiter);
    }
    for (auto& [key, own] : waiters) {
      uses.push_back({key.first, field(key.first, true) == key.second, std::move(own), key.second});
    }
    return taken;
  }

  Kernel& kernel_;
  const FlowGraph& flow_;
  std::span<const Editability> editability_;
  Needs needs_;
};

}  // namespace

bool set_scoreboards(Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                     std::span<const Editability> editability, std::span<const Hazard> hazards) {
  ScoreboardSetter setter(kernel, flow, editability);
  for (const Hazard& hazard : hazards) setter.note(hazard);

  return setter.finish(accesses);
}

}  // namespace warpsmith
