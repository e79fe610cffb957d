#include "server/host/cuda_search.hpp"

#include <fmt/format.h>

#include <chrono>
#include <list>
#include <unordered_set>
#include <utility>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/cubin/lift.hpp"
#include "core/pipeline/optimize.hpp"
#include "server/host/cuda_bench.hpp"

namespace warpsmith {
namespace {

// The rest of the time is kept for measuring the winner afresh.
constexpr double search_share = 0.75;
constexpr uint32_t fewest_rounds = 9, most_rounds = 25, final_rounds = 101;
constexpr size_t candidates_at_once = 12;
// Two loads of one kernel can differ by this much, through where their code lies.
constexpr double least_gain = 1.002;

struct Candidate {
  Recipe recipe;
  std::string cubin;
  Contestant contestant;
  double speed = 1;
  bool expanded = false;
};

class Search {
 public:
  Search(const RunnableKernel& original, Bench& bench, const SearchOptions& options)
      : original_(original),
        cubin_(original.cubin),
        index_(*cubin_.find_kernel(original.name)),
        kernel_(lift_kernel(cubin_, index_, Lift::source)),
        bench_(bench),
        options_(options),
        base_(bench.enter(original)),
        control_(bench.enter(original)) {
    codes_.emplace(cubin_.kernels()[index_].code);
  }

  SearchOutcome run() {
    const bool writes = std::ranges::any_of(base_.results, [](const auto& own) { return own.has_value(); }) ||
                        std::ranges::any_of(base_.variables,
                                            [](const DeviceVariable& own) { return own.result.has_value(); });
    if (!writes)
      throw Error(
          "with this launch the kernel changes no buffer, so a rewrite cannot be compared with it; give "
          "inputs that it works on, such as f32x1024=random");
    if (!bench_.compare(control_, base_).differences.empty())
      return kept(
          "its results differ from run to run, so a rewrite cannot be compared with it; --tolerance allows "
          "for that");
    microseconds_ = median(bench_.time(std::array{&std::as_const(base_)}, 3)[0]);

    // From several starts, since a step may pay only together with another.
    std::vector<Recipe> due = neighbours({}, kernel_.arch);
    due.insert(due.begin(),
               {{.renumbers = true, .swaps_operands = true},
                {.renumbers = true, .copies = true, .swaps_operands = true},
                {},
                {.renumbers = true, .swaps_operands = true, .reorders = true, .fresh_controls = true}});
    while (spent() < search_share && !due.empty()) {
      const size_t count = std::min(due.size(), candidates_at_once);
      try_recipes(std::span(due).first(count));
      due.erase(due.begin(), due.begin() + static_cast<ptrdiff_t>(count));
      if (options_.progress)
        options_.progress(spent(), std::max(candidates_.empty() ? 1 : candidates_.front().speed, 1.0));
      if (due.empty()) due = next_recipes();
    }
    return confirm();
  }

 private:
  double spent() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() /
           options_.seconds;
  }

  uint32_t rounds_for(size_t contestants, double share, uint32_t most) const {
    const double affordable =
        share * options_.seconds * 1e6 / (microseconds_ + 50) / static_cast<double>(contestants);
    return static_cast<uint32_t>(std::clamp<double>(affordable, fewest_rounds, most));
  }

  // The neighbours of the best few.
  std::vector<Recipe> next_recipes() {
    constexpr int best_few = 4;
    int place = 0;
    for (Candidate& candidate : candidates_) {
      if (++place > best_few) break;
      if (!std::exchange(candidate.expanded, true)) return neighbours(candidate.recipe, kernel_.arch);
    }
    return {};
  }

  void try_recipes(std::span<const Recipe> recipes) {
    std::list<Candidate> fresh;
    run_in_order(recipes.size(), [&](size_t at) -> std::function<void()> {
      std::vector<Kernel> kernels;
      if (std::ranges::count(tried_, recipes[at]) == 0) {
        if (std::optional<Kernel> own = rewrite(kernel_, recipes[at])) kernels.push_back(std::move(*own));
      }
      return [&, at, bytes = insert_rewritten(cubin_, kernels)] {
        if (codes_.emplace(Cubin(bytes).kernels()[index_].code).second) fresh.push_back({recipes[at], bytes});
      };
    });
    tried_.insert(tried_.end(), recipes.begin(), recipes.end());

    std::vector<const Contestant*> contestants{&base_};
    for (Candidate& candidate : fresh) {
      candidate.contestant =
          bench_.enter({"the rewrite of " + candidate.recipe.text(), candidate.cubin, original_.name});
      if (const std::string differences = bench_.compare(candidate.contestant, base_).differences;
          !differences.empty())
        throw Error(
            fmt::format("{} gives other results, so either the kernel has a race or warpsmith has a fault; "
                        "nothing was written\n{}",
                        candidate.contestant.label, differences));
      candidate.contestant.results.clear();
      contestants.push_back(&candidate.contestant);
    }
    if (fresh.empty()) return;
    const std::vector<Times> times =
        bench_.time(contestants, rounds_for(contestants.size(), 0.08, most_rounds));
    size_t at = 0;
    for (Candidate& candidate : fresh) {
      const Speed speed = speed_of(times[++at], times[0]);
      candidate.speed = speed.ratio;
      if (options_.lists_candidates)
        list_ += fmt::format("  {}: {}\n", speed.text(), candidate.recipe.text());
    }
    candidates_.splice(candidates_.end(), fresh);
    candidates_.sort([](const Candidate& a, const Candidate& b) { return a.speed > b.speed; });
  }

  // The best of many measurements is likely to have been lucky, so none of them counts.
  SearchOutcome confirm() {
    if (candidates_.empty()) return kept("no rewrite of it passes the checker");
    const Candidate& best = candidates_.front();
    const Contestant winner = bench_.enter({best.contestant.label, best.cubin, original_.name});
    const std::vector<Times> times =
        bench_.time(std::array{&std::as_const(base_), &std::as_const(control_), &winner},
                    rounds_for(3, 1 - search_share, final_rounds));
    const Speed speed = speed_of(times[2], times[0]), control = speed_of(times[1], times[0]);
    const Comparison comparison = bench_.compare(winner, base_);
    if (!comparison.differences.empty()) return kept("the best rewrite gave other results in a second run");
    if (speed.least < least_gain || !speed.differs_from(control))
      return kept(
          fmt::format("the best of {} rewrites is {} times as fast, and the kernel against itself gives {}",
                      candidates_.size(), speed.text(), control.text()));
    return {best.cubin, fmt::format("{}{}: {} times as fast, from {:.2f} to {:.2f} us\n  changed: {}\n  best "
                                    "of {} rewrites; the kernel against itself gives {}; outputs {}\n",
                                    list_, title(), speed.text(), median(times[0]), median(times[2]),
                                    best.recipe.text(), candidates_.size(), control.text(),
                                    comparison.identical ? "are identical" : "agree within the tolerance")};
  }

  std::string title() const { return fmt::format("{} on {}", demangle(original_.name), bench_.gpu().name); }
  SearchOutcome kept(std::string_view reason) const {
    return {original_.cubin, fmt::format("{}{}: kept as it is: {}\n", list_, title(), reason)};
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const RunnableKernel& original_;
  Cubin cubin_;
  size_t index_;
  Kernel kernel_;
  Bench& bench_;
  const SearchOptions& options_;
  Contestant base_, control_;
  double microseconds_ = 0;
  std::list<Candidate> candidates_;  // fastest first
  std::vector<Recipe> tried_;
  std::unordered_set<std::string> codes_;
  std::string list_;
};

}  // namespace

SearchOutcome search_on_gpu(const RunnableKernel& original, const LaunchOptions& launch,
                            const SearchOptions& options) {
  if (!(options.seconds > 0)) throw Error("--seconds must be more than 0");
  const LaunchArguments arguments = parse_arguments(launch.arguments, parameters_of(original), launch.seed);
  Bench bench(arguments, launch);
  return Search(original, bench, options).run();
}

}  // namespace warpsmith
