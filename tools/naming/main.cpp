// Compares a kernel before and after it got other registers: its dataflow, occupancy and bank conflicts.
#include <fmt/format.h>

#include <exception>

#include "core/analysis/banks.hpp"
#include "core/base/error.hpp"
#include "core/cost/occupancy.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/files.hpp"
#include "tools/naming/same_dataflow.hpp"

namespace warpsmith {
namespace {

Kernel read_kernel(const std::string& path, std::string_view name) {
  const std::string bytes = read_file(path);
  const Cubin cubin(bytes);
  const auto found = std::ranges::find(cubin.kernels(), name, &KernelInfo::name);
  if (found == cubin.kernels().end()) throw Error(fmt::format("{} has no kernel {}", path, name));
  return lift_kernel(cubin, found - cubin.kernels().begin(), Lift::analysis);
}

std::string occupancy_difference(const KernelAnalysis& before, const KernelAnalysis& after) {
  BlockNeeds old = block_needs(before), now = block_needs(after);
  for (int threads = old.threads.value_or(32); threads <= old.most_threads; threads += 32) {
    old.threads = now.threads = threads;
    if (occupancy(after.kernel().arch, now).warps < occupancy(before.kernel().arch, old).warps)
      return fmt::format("fewer blocks of {} threads fit", threads);
  }
  return {};
}

auto conflicts(const KernelAnalysis& analysis) {
  return std::ranges::count_if(analysis.banks(), [](const BankUse& use) { return use.cost.avoidable() > 0; });
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) try {
  using namespace warpsmith;
  if (count != 4) {
    fmt::print(stderr, "usage: warpsmith-naming BEFORE.cubin AFTER.cubin KERNEL\n");
    return 2;
  }
  const Kernel old = read_kernel(arguments[1], arguments[3]), now = read_kernel(arguments[2], arguments[3]);
  const KernelAnalysis before(old), after(now);
  for (const std::string& fault : {dataflow_difference(old, now), occupancy_difference(before, after)}) {
    if (!fault.empty()) throw Error(fault);
  }
  fmt::print("registers {} {} conflicts {} {}\n", old.registers.value_or(0), now.registers.value_or(0),
             conflicts(before), conflicts(after));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
