#include "server/cli/diff.hpp"

#include <fmt/format.h>

#include <map>

#include "core/cost/cost.hpp"
#include "core/cubin/stable_name.hpp"
#include "core/views/kernel_diff.hpp"
#include "server/cli/kernel_input.hpp"
#include "server/host/files.hpp"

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

std::string compare(const InputKernel& before, const InputKernel& after, const DiffOptions& options) {
  const std::shared_ptr<const KernelAnalysis> old_code = before.load();
  const std::shared_ptr<const KernelAnalysis> new_code = after.load();
  const std::optional<KernelSetting> old_setting = before.setting();
  const std::optional<KernelSetting> new_setting = after.setting();
  const DiffRules rules{options.ignore_registers, options.ignore_control, options.context};
  const std::string hunks = old_setting && new_setting
                                ? diff_kernels(*old_code, *new_code, rules, *old_setting, *new_setting)
                                : diff_kernels(*old_code, *new_code, rules);
  if (hunks.empty()) return {};
  return fmt::format("--- {}: {}: {}\n+++ {}: {}: {}\n{}", options.before, kernel_title(before),
                     summary(cost_of(*old_code)), options.after, kernel_title(after),
                     summary(cost_of(*new_code)), hunks);
}

}  // namespace

int run_diff(const DiffOptions& options) {
  const std::vector<InputKernel> before = read_kernels({options.before}, options.input, Lift::analysis);
  const std::vector<InputKernel> after = read_kernels({options.after}, options.input, Lift::analysis);
  const std::vector<std::optional<size_t>> twins = find_twins(before, after);
  OutputFile out("-");
  bool differ = false;
  const auto print = [&](const std::string& text) {
    out.write(text);
    differ |= !text.empty();
  };
  std::vector<bool> compared(after.size());
  for (size_t index = 0; index < before.size(); ++index) {
    if (!twins[index]) {
      print(fmt::format("only in {}: {}\n", options.before, kernel_title(before[index])));
      continue;
    }
    compared[*twins[index]] = true;
    print(compare(before[index], after[*twins[index]], options));
  }
  for (size_t index = 0; index < after.size(); ++index) {
    if (!compared[index]) print(fmt::format("only in {}: {}\n", options.after, kernel_title(after[index])));
  }
  out.commit();
  return differ && options.exit_code ? 1 : 0;
}

}  // namespace warpsmith
