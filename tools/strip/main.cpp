// Strips the control codes and reuse flags of every kernel in some cubins, works them out again, and compares
// the result with the compiler's, by the checker and the cost model.
#include <fmt/format.h>

#include <cmath>
#include <exception>
#include <map>

#include "core/checks/checks.hpp"
#include "core/codec/codec.hpp"
#include "core/cost/cost.hpp"
#include "core/cubin/lift.hpp"
#include "core/schedule/schedule.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

struct Totals {
  size_t kernels = 0;
  size_t instructions = 0;
  size_t added = 0;
  size_t faulty = 0;
  double log_ratios = 0;
};

// A loop counts for 8 passes.
double estimated_cycles(const KernelAnalysis& analysis) {
  double cycles = cost_of(analysis).whole.cycles;
  for (const RegionCost& loop : cost_of(analysis).loops) cycles += 7.0 * loop.cycles;
  return cycles;
}

void compare(Kernel kernel, const std::string& path, bool verbose, Totals& totals) {
  const size_t count = kernel.instructions.size();
  const double before = estimated_cycles(KernelAnalysis(kernel));
  for (Instruction& instruction : kernel.instructions) {
    instruction.control = {};
    instruction.control_origin = ControlOrigin::missing;
  }
  kernel.reuse_written = false;
  Diagnostics found;
  schedule_kernel(kernel, {}, found);
  encode_kernel(kernel, found);
  const KernelAnalysis analysis(kernel);
  run_checks(analysis, found, Severity::warning);
  const auto fault = std::ranges::find_if(
      found.items, [](const Diagnostic& item) { return item.hazard || item.severity == Severity::error; });
  if (fault != found.items.end()) {
    fmt::print("{}: {}+{:#x}: {} [{}]\n", path, kernel.name, fault->place.offset.value_or(0), fault->message,
               fault->code);
    ++totals.faulty;
  }
  const double ratio = estimated_cycles(analysis) / before;
  if (verbose) fmt::print("{:.3f} {} {}\n", ratio, kernel.instructions.size() - count, kernel.name);
  ++totals.kernels;
  totals.instructions += count;
  totals.added += kernel.instructions.size() - count;
  totals.log_ratios += std::log(ratio);
}

int run(std::span<char*> arguments) {
  const bool verbose = !arguments.empty() && std::string_view(arguments[0]) == "--verbose";
  if (arguments.size() == (verbose ? 1 : 0)) {
    fmt::print(stderr, "usage: warpsmith-strip [--verbose] CUBIN...\n");
    return 2;
  }
  std::map<int, Totals> by_chip;
  for (const std::string path : arguments.subspan(verbose ? 1 : 0)) {
    const std::string bytes = read_file(path);
    const Cubin cubin(bytes);
    for (size_t kernel = 0; kernel < cubin.kernels().size(); ++kernel) {
      compare(lift_kernel(cubin, kernel, Lift::source), path, verbose, by_chip[cubin.arch().sm]);
    }
  }
  size_t faulty = 0;
  fmt::print("target  kernels  instructions  NOPs added  with hazards  estimated time\n");
  for (const auto& [sm, totals] : by_chip) {
    fmt::print("sm_{:<4} {:7} {:13} {:11} {:13} {:+14.1f}%\n", sm, totals.kernels, totals.instructions,
               totals.added, totals.faulty,
               100 * std::expm1(totals.log_ratios / static_cast<double>(totals.kernels)));
    faulty += totals.faulty;
  }
  return faulty == 0 ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) try {
  return warpsmith::run({arguments + 1, static_cast<size_t>(count - 1)});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
