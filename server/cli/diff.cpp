#include "server/cli/diff.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <utility>

#include "core/base/demangle.hpp"
#include "core/base/parallel_work.hpp"
#include "core/cubin/stable_name.hpp"
#include "core/views/kernel_diff.hpp"
#include "core/views/regression.hpp"
#include "server/cli/json.hpp"
#include "server/cli/kernel_report.hpp"
#include "server/cli/render.hpp"
#include "server/host/files.hpp"
#include "server/host/project_launch.hpp"

namespace warpsmith {
namespace {

// For each kernel of `before`, the index of its twin: the one with its name and chip, else with its name.
// Names that differ only by the folder of the build come after equal ones. Two lone kernels are twins
// whatever their names.
std::vector<std::optional<size_t>> find_twins(const std::vector<InputKernel>& before,
                                              const std::vector<InputKernel>& after) {
  if (before.size() == 1 && after.size() == 1) return {0};
  std::vector<std::optional<size_t>> twins(before.size());
  std::vector<bool> taken(after.size());
  const auto pair_by = [&](const auto& key) {
    std::multimap<std::string, size_t> free;
    for (size_t index = 0; index < after.size(); ++index) {
      if (!taken[index]) free.emplace(key(after[index]), index);
    }
    for (size_t index = 0; index < before.size() && !free.empty(); ++index) {
      if (twins[index]) continue;
      const auto [first, last] = free.equal_range(key(before[index]));
      if (first == last) continue;
      twins[index] = first->second;
      taken[first->second] = true;
      free.erase(first);
    }
  };
  pair_by([](const InputKernel& kernel) { return kernel.arch.name() + ' ' + kernel.name; });
  pair_by([](const InputKernel& kernel) { return Arch{kernel.arch.sm}.name() + ' ' + kernel.name; });
  pair_by(
      [](const InputKernel& kernel) { return Arch{kernel.arch.sm}.name() + ' ' + stable_name(kernel.name); });
  pair_by([](const InputKernel& kernel) { return kernel.name; });
  pair_by([](const InputKernel& kernel) { return stable_name(kernel.name); });
  return twins;
}

enum class Status : uint8_t { same, changed, removed, added };
constexpr std::array<std::string_view, 4> status_names{"same", "changed", "removed", "added"};

// One of the two kernels may be null.
struct Comparison {
  const InputKernel* before = nullptr;
  const InputKernel* after = nullptr;
  Status status = Status::same;
  std::string hunks;  // with their heading
  std::optional<KernelFigures> old_figures;
  std::optional<KernelFigures> new_figures;
  std::vector<std::string> changes;
  std::vector<std::string> regressions;

  const InputKernel& kernel() const { return after != nullptr ? *after : *before; }
};

OrderedJson figures_json(const std::optional<KernelFigures>& figures) {
  if (!figures) return {};
  OrderedJson gains = OrderedJson::object();
  for (const auto& [code, gain] : figures->gains) gains[std::string(code)] = rounded(gain);
  return {{"instructions", figures->whole.instructions},
          {"registers", figures->registers},
          {"shared", or_null(figures->shared_bytes)},
          {"spills", figures->whole.spills},
          {"occupancy", fraction_of(figures->occupancy)},
          {"microseconds", rounded(figures->microseconds)},
          {"findings", gains}};
}

class Differ {
 public:
  explicit Differ(const DiffOptions& options)
      : options_(options),
        estimates_(options.summary || options.json || options.fail_on_regression),
        before_(read_kernels({options.before}, options.input, estimates_ ? Lift::cost : Lift::analysis)),
        after_(read_kernels({options.after}, options.input, estimates_ ? Lift::cost : Lift::analysis)) {}

  int run() {
    const std::vector<Comparison> pairs = paired_kernels();
    run_in_order(pairs.size(), [&](size_t index) -> std::function<void()> {
      return [this, comparison = compare(pairs[index])] { print(comparison); };
    });
    print_totals();
    out_.commit();
    const bool differ = count(Status::same) < pairs.size();
    return (differ && options_.exit_code) || (regressed_ > 0 && options_.fail_on_regression) ? 1 : 0;
  }

 private:
  size_t& count(Status status) { return counts_[static_cast<size_t>(status)]; }

  std::vector<Comparison> paired_kernels() {
    const std::vector<std::optional<size_t>> twins = find_twins(before_, after_);
    std::vector<Comparison> pairs;
    std::vector<bool> paired(after_.size());
    for (size_t index = 0; index < before_.size(); ++index) {
      const std::optional<size_t> twin = twins[index];
      InputKernel& old = before_[index];
      pairs.push_back({&old, twin ? &after_[*twin] : nullptr, twin ? Status::same : Status::removed});
      if (!twin) continue;
      paired[*twin] = true;
      // An old build often lies outside the project, and both must be forecast for the same launch and GPU.
      if (estimates_ && find_launch(*old.project, old.name) == nullptr) old.project = after_[*twin].project;
    }
    for (size_t index = 0; index < after_.size(); ++index) {
      if (!paired[index]) pairs.push_back({nullptr, &after_[index], Status::added});
    }
    return pairs;
  }

  KernelFigures figures(KernelReport report) const {
    add_forecast(report, options_.input.launch);
    return figures_of(*report.analysis, report.forecast);
  }

  Comparison compare(Comparison pair) const {
    if (pair.before == nullptr || pair.after == nullptr) return pair;
    const std::shared_ptr<const KernelAnalysis> old_code = pair.before->load();
    const std::shared_ptr<const KernelAnalysis> new_code = pair.after->load();
    const std::optional<KernelSetting> old_setting = pair.before->setting();
    const std::optional<KernelSetting> new_setting = pair.after->setting();
    const DiffRules rules{options_.ignore_registers, options_.ignore_control, options_.context};
    const std::string hunks = old_setting && new_setting
                                  ? diff_kernels(*old_code, *new_code, rules, *old_setting, *new_setting)
                                  : diff_kernels(*old_code, *new_code, rules);
    if (hunks.empty()) return pair;
    pair.status = Status::changed;
    pair.hunks = fmt::format("--- {}: {}: {}\n+++ {}: {}: {}\n{}", options_.before,
                             kernel_title(*pair.before), summary(cost_of(*old_code)), options_.after,
                             kernel_title(*pair.after), summary(cost_of(*new_code)), hunks);
    if (!estimates_) return pair;
    const KernelFigures& old_figures = pair.old_figures.emplace(figures({pair.before, old_code}));
    const KernelFigures& new_figures = pair.new_figures.emplace(figures({pair.after, new_code}));
    pair.changes = figure_changes(old_figures, new_figures);
    pair.regressions = regressions(old_figures, new_figures, options_.tolerance / 100);
    return pair;
  }

  void print(const Comparison& pair) {
    ++count(pair.status);
    if (!pair.regressions.empty()) ++regressed_;
    if (pair.status == Status::same) return;
    if (options_.json) return print_json(pair);
    const std::string title = printable(kernel_title(pair.kernel()));
    if (pair.status != Status::changed) {
      out_.write(fmt::format("only in {}: {}\n",
                             pair.status == Status::added ? options_.after : options_.before, title));
    } else if (options_.summary) {
      out_.write(fmt::format("{}: {}\n", title,
                             pair.changes.empty() ? "other code, the same figures"
                                                  : fmt::format("{}", fmt::join(pair.changes, ", "))));
    } else {
      out_.write(pair.hunks);
    }
    if (!pair.regressions.empty())
      out_.write(fmt::format("regression in {}: {}\n", title, fmt::join(pair.regressions, ", ")));
  }

  void print_json(const Comparison& pair) {
    out_.write(std::exchange(opened_, true) ? ",\n" : "{\"kernels\": [\n");
    out_.write(json_line(
        {{"name", pair.kernel().name},
         {"demangled", demangle(pair.kernel().name)},
         {"arch", pair.kernel().arch.name()},
         {"status", status_names[static_cast<size_t>(pair.status)]},
         {"before", figures_json(pair.old_figures)},
         {"after", figures_json(pair.new_figures)},
         {"changes", pair.changes},
         {"regressions", pair.regressions},
         {"diff", pair.hunks.empty() || options_.summary ? OrderedJson() : OrderedJson(pair.hunks)}}));
  }

  void print_totals() {
    OrderedJson totals;
    std::vector<std::string> parts;
    for (size_t status = 0; status < counts_.size(); ++status) {
      totals[std::string(status_names[status])] = counts_[status];
      if (counts_[status] > 0) parts.push_back(fmt::format("{} {}", counts_[status], status_names[status]));
    }
    totals["regressed"] = regressed_;
    if (options_.json) {
      out_.write(
          fmt::format("{}], \"summary\": {}}}\n", opened_ ? "\n" : "{\"kernels\": [", json_line(totals)));
    } else if (options_.summary) {
      out_.write(fmt::format("kernels: {}; {}\n", fmt::join(parts, ", "),
                             regressed_ == 0 ? "no regression" : fmt::format("{} regressed", regressed_)));
    }
  }

  const DiffOptions& options_;
  bool estimates_;
  std::vector<InputKernel> before_;
  std::vector<InputKernel> after_;
  OutputFile out_{"-"};
  std::array<size_t, status_names.size()> counts_{};
  size_t regressed_ = 0;
  bool opened_ = false;
};

}  // namespace

int run_diff(DiffOptions options) {
  if (!(options.tolerance >= 0)) throw UsageError("--tolerance takes a percentage of at least 0");
  options.arguments.insert(options.arguments.begin(), options.after);
  const std::vector<std::string> files = take_launch_arguments(options.arguments, options.input.launch);
  if (files.size() > 1)
    throw UsageError(fmt::format("diff takes two files, and '{}' is no argument of a launch", files[1]));
  return Differ(options).run();
}

}  // namespace warpsmith
