#include "core/schedule/interference.hpp"

#include <deque>
#include <set>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/liveness.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/calling_convention.hpp"
#include "core/machine/timing.hpp"
#include "core/schedule/divergence.hpp"
#include "core/schedule/in_flight.hpp"
#include "core/schedule/register_budget.hpp"
#include "core/schedule/reuse.hpp"
#include "core/schedule/scoreboards.hpp"

namespace warpsmith {
namespace {

constexpr int most_live_values = 2 * Register::constant;

// For some of the locations, a set of others.
class Relation {
 public:
  explicit Relation(size_t locations) : sets_(locations) {}

  LocationSet& operator[](Location location) {
    if (!sets_[location]) sets_[location] = &storage_.emplace_back();
    return *sets_[location];
  }
  // Gives each variable those that have it.
  void mirror() {
    // These sets grow at their ends, which needs no search.
    Relation inverse(sets_.size());
    for (Location location = 0; location < sets_.size(); ++location) {
      if (!sets_[location]) continue;
      throw_if_cancelled();
      sets_[location]->for_each([&](Location other) {
        if (is_variable(other)) inverse[other].insert(location);
      });
    }
    for (Location location = first_variable_location; location < sets_.size(); ++location) {
      if (inverse.sets_[location]) (*this)[location].insert_all(inverse[location]);
    }
  }

 private:
  std::vector<LocationSet*> sets_;
  std::deque<LocationSet> storage_;
};

class InterferenceBuilder {
 public:
  InterferenceBuilder(const KernelAnalysis& analysis, RegisterFile file)
      : kernel_(analysis.kernel()),
        accesses_(analysis.accesses()),
        flow_(analysis.flow()),
        file_(file),
        graph_(kernel_.variables.size()),
        weights_(first_variable_location + graph_.size()),
        overlapping_(weights_.size()),
        unawaited_(weights_.size()) {
    for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
      for (const Access& access : accesses_[index]) {
        for_each_own(access, [&](Location location) {
          if (is_variable(location)) node(location).used = true;
          if (access.write) results_.push_back(location);
        });
      }
      first_results_.push_back(static_cast<uint32_t>(results_.size()));
    }
  }

  // What an instruction writes must differ from all that is live after it.
  void add_overlaps(const Liveness& liveness) {
    const std::vector<int> budgets =
        file_ == RegisterFile::general ? resized_budgets(kernel_, flow_) : std::vector<int>();
    liveness.walk([&](uint32_t index, const LocationSet& live) {
      if (index % 64 == 0) refuse_too_many(live);
      if (is_outside_call(flow_, index)) keep_across_call(live);
      if (!budgets.empty()) keep_within(budgets[index], index, live);
      for (const Access& access : accesses_[index]) {
        if (!access.write) continue;
        for_each_own(access, [&](Location written) {
          overlapping_[written].insert_all(live);
          add_own_operands(index, access, overlapping_[written]);
        });
      }
    });
  }

  // Even code that never names the stack pointer must leave it to the functions that it calls.
  void add_stack_pointer() {
    if (has_stack_pointer(kernel_, flow_)) oppose_all(chip(kernel_.arch).stack_register, weight::overlap);
  }

  // A shuffle may read lanes that are on another path, so no path may reuse its source. A name that is only
  // written next to the shuffle holds nothing for those lanes. A numbered register may hold anything.
  void add_shuffles() {
    const std::vector<ShuffleRegion> regions = shuffle_regions(kernel_, accesses_, flow_);
    if (regions.empty()) return;
    constexpr uint32_t nowhere = UINT32_MAX, several = nowhere - 1;
    std::vector<uint32_t> home(weights_.size(), nowhere);
    for (const uint32_t block : flow_.order) {
      accessed_in({&block, 1}, true).for_each([&](Location own) {
        home[own] = home[own] == nowhere ? block : several;
      });
    }
    LocationSet numbered;
    for (const ShuffleRegion& region : regions) {
      LocationSet named;
      for (const auto [index, source] : region.reads) {
        if (!is_variable(source) || home[source] != flow_.block_of[index])
          (is_variable(source) ? named : numbered).insert(source);
      }
      oppose_each(named, accessed_in(region.blocks, true));
    }
    numbered.for_each([&](Location source) { oppose_all(source, weight::overlap); });
  }

  // Once the warp may be divided, its parts may run in any order on the same uniform registers.
  void add_shared_by_warp() {
    const std::vector<bool> after_split = blocks_after_split(accesses_, flow_);
    std::vector<uint32_t> blocks;
    std::ranges::copy_if(flow_.order, std::back_inserter(blocks),
                         [&](uint32_t block) { return after_split[block]; });
    const LocationSet written = accessed_in(blocks, true);
    refuse_too_many(written);
    oppose_each(written, accessed_in(blocks, false));
    // Unused ones are plenty, and take no risk with operands whose full extent the tables may not know.
    accessed_in(flow_.order, false).for_each([&](Location location) {
      if (!is_variable(location)) oppose_all(location, weight::conflict);
    });
  }

  // A load or store uses its registers after liveness has given them up.
  void add_flights() {
    std::vector<Location> sources;
    for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
      const Instruction& instruction = kernel_.instructions[index];
      const Traits& kind = traits(kernel_.arch, instruction);
      if (kind.async == AsyncRole::warpgroup_mma) oppose_during_mma(index);
      if (!kind.variable_latency) continue;
      throw_if_cancelled();
      // Results are nearly always read, which keeps them live for long enough.
      const auto is_late_source = [&](const Access& access) {
        return !access.write && needs_scoreboard(kernel_.arch, instruction, access);
      };
      sources.clear();
      for (const Access& access : accesses_[index]) {
        if (is_late_source(access)) for_each_own(access, [&](Location own) { sources.push_back(own); });
      }
      oppose_writes(index, sources, false);
      if (instruction.control_origin != ControlOrigin::missing)
        oppose_writes(index, written_in({index, index + 1}), true);
    }
  }

  void add_banks(bool automatic_reuse) {
    const Chip& rule = chip(kernel_.arch);
    std::vector<BankSources> plan = plan_reuse(kernel_, accesses_, automatic_reuse);
    cache_as_formerly(plan, automatic_reuse);
    for (uint32_t index = 0; index < plan.size(); ++index) {
      SmallList<Location, 4> fresh;
      for (const BankSource& source : plan[index]) {
        // A pair lies in two banks whatever its number.
        if (source.cached() || (source.count > 1 && rule.bank_count == 2)) continue;
        if (std::ranges::find(fresh, source.first) == fresh.end()) fresh.push_back(source.first);
      }
      if (std::ssize(fresh) <= rule.bank_ports) continue;
      // Among three sources in two banks one pair must meet, and the other two pairs cost one cycle together.
      const int64_t cost =
          weight::conflict * frequency(flow_, index) / (std::ssize(fresh) > rule.bank_count ? 2 : 1);
      for (size_t first = 0; first < fresh.size(); ++first) {
        for (size_t second = 0; second < first; ++second)
          oppose(&InterferenceNode::banks, fresh[first], fresh[second], cost);
      }
    }
    for (InterferenceNode& own : graph_) add_up(own.banks);
  }

  std::vector<InterferenceNode> finish() {
    overlapping_.mirror();
    unawaited_.mirror();
    std::vector<InterferenceEdge> edges;
    for (Location own = first_variable_location; own < weights_.size(); ++own) {
      if (!node(own).used) continue;
      throw_if_cancelled();
      LocationSet all = overlapping_[own];
      all.insert_all(unawaited_[own]);
      for (const InterferenceEdge& edge : node(own).registers) {
        weights_[edge.other] = std::max(weights_[edge.other], edge.weight);
        all.insert(edge.other);
      }
      unawaited_[own].for_each(
          [&](Location other) { weights_[other] = std::max(weights_[other], weight::unawaited); });
      overlapping_[own].for_each(
          [&](Location other) { weights_[other] = std::max(weights_[other], weight::overlap); });
      edges.clear();
      all.for_each([&](Location other) {
        const int64_t weight = std::exchange(weights_[other], 0);
        if (other != own && is_own(other)) edges.push_back({other, weight});
      });
      node(own).registers = edges;
    }
    return std::move(graph_);
  }

 private:
  InterferenceNode& node(Location location) { return graph_[location - first_variable_location]; }

  bool is_own(Location location) const {
    const bool is_numbered_general = location < first_uniform_location;
    return (is_numbered_general ? RegisterFile::general : file_of(kernel_, location)) == file_;
  }
  std::span<const Location> written_in(InstructionSpan span) const {
    return {results_.begin() + first_results_[span.begin], results_.begin() + first_results_[span.end]};
  }

  void refuse_too_many(const LocationSet& together) const {
    if (together.count_general() <= most_live_values) return;
    TooManyValues refusal;
    int pooled = 0;
    together.for_each([&](Location own) {
      if (!is_variable(own) || !is_own(own)) return;
      refusal.values.insert(own);
      pooled += kernel_.variables[own - first_variable_location].pool >= 0 ? 1 : 0;
    });
    // Names in pools may share a register if they only seem to be live, so they count for less.
    if (refusal.values.count_general() - pooled * 3 / 4 > most_live_values)
      throw TooManyValues(std::move(refusal));
  }

  // What the cache can keep depends on the banks, and most of those stay as they were.
  void cache_as_formerly(std::vector<BankSources>& plan, bool automatic_reuse) const {
    if (!std::ranges::all_of(kernel_.variables, [](const Variable& own) { return own.former.has_value(); }))
      return;
    Kernel numbered = kernel_;
    for (Variable& variable : numbered.variables)
      variable.number = variable.number.value_or(*variable.former);
    const std::vector<BankSources> former = plan_reuse(numbered, AccessTable(numbered), automatic_reuse);
    for (size_t index = 0; index < plan.size(); ++index) {
      for (size_t at = 0; at < plan[index].size(); ++at)
        plan[index][at].cached_by = former[index][at].cached_by;
    }
  }

  LocationSet accessed_in(std::span<const uint32_t> blocks, bool only_written) const {
    LocationSet found;
    for (const uint32_t block : blocks) {
      for (uint32_t index = flow_.blocks[block].begin; index < flow_.blocks[block].end; ++index) {
        for (const Access& access : accesses_[index]) {
          if (access.write || !only_written) for_each_own(access, [&](Location own) { found.insert(own); });
        }
      }
    }
    return found;
  }

  void oppose_each(const LocationSet& some, const LocationSet& others) {
    some.for_each([&](Location one) { overlapping_[one].insert_all(others); });
  }

  void oppose_all(Location numbered, int64_t weight) {
    for (InterferenceNode& own : graph_) {
      if (own.used) own.registers.push_back({numbered, weight});
    }
  }

  void keep_within(int budget, uint32_t index, const LocationSet& live) {
    const auto bound = [&](Location location) {
      if (!is_variable(location)) return;
      node(location).end = std::min(node(location).end, budget - chip(kernel_.arch).reserved_registers);
    };
    live.for_each(bound);
    for (const Access& access : accesses_[index]) for_each_own(access, bound);
  }

  // Joins the entries for one neighbour, and sorts them.
  void add_up(std::vector<InterferenceEdge>& edges) {
    if (edges.empty()) return;
    for (const InterferenceEdge& edge : edges) {
      weights_[edge.other] += edge.weight;
      seen_.insert(edge.other);
    }
    edges.clear();
    seen_.for_each([&](Location other) { edges.push_back({other, std::exchange(weights_[other], 0)}); });
    for (const InterferenceEdge& edge : edges) seen_.erase(edge.other);
  }

  template <class Visit>
  void for_each_own(const Access& access, Visit visit) const {
    if (access.first.file != file_) return;
    const Location first = location_of(kernel_, access);
    for (Location location = first; location < first + access.count; ++location) visit(location);
  }

  // Results must differ from each other. A matrix instruction writes some while it still reads.
  void add_own_operands(uint32_t index, const Access& result, LocationSet& edges) const {
    const bool matrix =
        result.count > 1 && traits(kernel_.arch, kernel_.instructions[index]).pipe == Pipe::tensor;
    for (const Access& other : accesses_[index]) {
      if (&other == &result || (!other.write && !matrix)) continue;
      for_each_own(other, [&](Location location) { edges.insert(location); });
    }
  }

  void oppose(std::vector<InterferenceEdge> InterferenceNode::* list, Location first, Location second,
              int64_t weight) {
    if (first == second) return;
    if (is_variable(first)) (node(first).*list).push_back({second, weight});
    if (is_variable(second)) (node(second).*list).push_back({first, weight});
  }

  void keep_across_call(const LocationSet& live) {
    live.for_each([&](Location location) {
      if (!is_variable(location) || file_of(kernel_, location) != file_ ||
          !across_calls_.insert(location).second)
        return;
      for (int number = 0; number < allocatable_registers(file_); ++number) {
        // R2 is kept too, but debuggers take it for the frame pointer.
        if (file_ != RegisterFile::general || call_role(kernel_.arch, number) != CallRole::kept ||
            number < chip(kernel_.arch).first_kept)
          node(location).registers.push_back(
              {location_of({file_, static_cast<uint8_t>(number)}), weight::overlap});
      }
    });
  }

  // A warpgroup MMA has its registers from the arrival before it until a wait leaves none of its kind
  // running.
  void oppose_during_mma(uint32_t mma) {
    const auto role_at = [&](uint32_t index) {
      return traits(kernel_.arch, kernel_.instructions[index]).async;
    };
    LocationSet others;
    const auto note = [&](uint32_t index, bool reads_too) {
      for (const Access& access : accesses_[index]) {
        if (access.write || reads_too) for_each_own(access, [&](Location one) { others.insert(one); });
      }
    };
    const uint32_t begin = flow_.blocks[flow_.block_of[mma]].begin;
    for (uint32_t index = mma; index > begin && role_at(index - 1) != AsyncRole::warpgroup_arrive; --index)
      note(index - 1, true);
    walk_forward(flow_, mma, [&](uint32_t index) {
      note(index, false);
      return role_at(index) != AsyncRole::warpgroup_wait ||
             depbar_operands(kernel_.instructions[index]).remaining > 0;
    });
    for (const Access& access : accesses_[mma])
      for_each_own(access, [&](Location own) { unawaited_[own].insert_all(others); });
  }

  void oppose_writes(uint32_t producer, std::span<const Location> busy, bool results) {
    if (busy.empty()) return;
    const Flight flight = follow_flight(kernel_, flow_, producer, results);
    if (kernel_.instructions[producer].control_origin != ControlOrigin::missing) {
      LocationSet all;
      for (const InstructionSpan span : flight.busy) {
        for (const Location written : written_in(span)) all.insert(written);
      }
      for (const Location location : busy) unawaited_[location].insert_all(all);
      return;
    }
    for (const InstructionSpan span : flight.busy) {
      for (const Location written : written_in(span)) {
        const int64_t cost = weight::added_wait * frequency(flow_, span.begin);
        for (const Location location : busy) oppose(&InterferenceNode::registers, location, written, cost);
      }
    }
  }

  const Kernel& kernel_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  RegisterFile file_;
  std::vector<InterferenceNode> graph_;
  std::set<Location> across_calls_;
  LocationSet seen_;              // empty between merges
  std::vector<int64_t> weights_;  // by location; 0 between merges
  // By location, those that it must differ from. There are many, and each is found many times.
  Relation overlapping_, unawaited_;
  std::vector<Location> results_;           // in this file, in the order of the code
  std::vector<uint32_t> first_results_{0};  // by instruction
};

// What lives in the small files does not depend on the general registers, whose names are far more.
struct SmallFiles {
  explicit SmallFiles(const KernelAnalysis& analysis)
      : accesses(analysis.accesses().without(
            [](const Access& own) { return own.first.file == RegisterFile::general; })),
        liveness(analysis.kernel(), accesses, analysis.flow()) {}

  AccessTable accesses;
  Liveness liveness;
};

}  // namespace

std::vector<InterferenceNode> interference_graph(const KernelAnalysis& analysis, AllocationOptions options) {
  InterferenceBuilder finder(analysis, options.file);
  if (options.file == RegisterFile::general) {
    finder.add_overlaps(analysis.liveness());
    finder.add_stack_pointer();
    finder.add_shuffles();
  } else {
    finder.add_overlaps(analysis.derived([&] { return std::make_unique<SmallFiles>(analysis); })->liveness);
    if (is_shared_by_warp(options.file)) finder.add_shared_by_warp();
  }
  finder.add_flights();
  if (options.banks && options.file == RegisterFile::general) finder.add_banks(options.automatic_reuse);
  return finder.finish();
}

}  // namespace warpsmith
