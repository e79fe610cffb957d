#include "core/cost/forecast.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cost/findings.hpp"
#include "core/cost/launch_time.hpp"
#include "core/machine/chip.hpp"
#include "core/program/print.hpp"
#include "core/values/assumed_launch.hpp"

namespace warpsmith {
namespace {

// The share of the instructions that loaded data may decide, for their count to be given.
constexpr double tolerated_doubt = 0.05;

// What an odd size adds to the excess of an access that does not depend on it otherwise.
constexpr double misaligned_rows = 0.3;

// A kernel that reaches past its static shared memory must have been given at least that much more.
uint32_t least_dynamic_bytes(const Kernel& kernel, const Trace& trace) {
  const uint64_t start = chip(kernel.arch).first_shared_address;
  const uint64_t declared = start + kernel.shared_bytes.value_or(0),
                 most = chip(kernel.arch).shared_kb * 1024ULL - chip(kernel.arch).system_shared_bytes + start;
  uint64_t end = declared;
  for (const AccessTrace& access : trace.accesses) {
    if (access.space == MemorySpace::shared && !access.unknown && access.most < most)
      end = std::max(end, access.most + access.worst.bytes);
  }
  return static_cast<uint32_t>(end - declared);
}

TraceOptions trace_options(const Gpu& gpu, Arch arch, const BlockNeeds& needs, const AssumedLaunch& assumed) {
  const double blocks =
      blocks_at_once(gpu, static_cast<double>(volume(*assumed.launch.grid)), occupancy(arch, needs));
  TraceOptions options{.l1_lines = l1_bytes(gpu, blocks, needs) / line_bytes /
                                   (blocks * std::ceil(needs.threads.value_or(1) / 32.0))};
  if (assumed.other) options.work /= 4;
  return options;
}

std::vector<AccessExcess> access_excesses(const TracedLaunch& evidence) {
  std::vector<AccessExcess> excesses;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    // A descriptor can only name layouts that the tensor cores read without conflict.
    if (evidence.load.instructions[index].kind->async == AsyncRole::warpgroup_mma)
      excesses.push_back({index, MemorySpace::shared, 1});
    if (!evidence.operations[index].memory) continue;
    const size_t first = excesses.size();
    for (const Address& address : evidence.operations[index].memory->addresses) {
      if (address.space == MemorySpace::shared || address.space == MemorySpace::global)
        excesses.push_back({index, address.space});
    }
    const auto traced =
        std::ranges::equal_range(evidence.trace.accesses, index, {}, &AccessTrace::instruction);
    if (traced.empty() && evidence.operations[index].memory->addresses[0].space == MemorySpace::generic)
      excesses.push_back({index});
    for (const AccessTrace& access : traced) {
      if (access.space == MemorySpace::local) continue;
      auto own = std::ranges::find(excesses.begin() + static_cast<ptrdiff_t>(first), excesses.end(),
                                   access.space, &AccessExcess::space);
      if (own == excesses.end()) own = excesses.insert(own, {index, access.space});
      const AccessTrace& other = evidence.in_other_launch(access);
      if (!access.unknown && std::abs(other.excess() - access.excess()) <= misaligned_rows * access.excess())
        own->excess = access.excess();
    }
  }
  return excesses;
}

void add_shares(Forecast& result, const TracedLaunch& evidence, bool exact) {
  const FlowGraph& flow = evidence.analysis.flow();
  std::vector<double> loop_shares(flow.loops.size());
  std::map<SourceLine, LineForecast> lines;
  for (uint32_t index = 0; index < result.shares.size(); ++index) {
    if (const int loop = flow.blocks[flow.block_of[index]].loop; loop >= 0)
      loop_shares[loop] += result.shares[index];
    if (evidence.lines[index].line != 0)
      lines.try_emplace(evidence.lines[index], LineForecast{evidence.lines[index], index})
          .first->second.share += result.shares[index];
  }
  for (auto number = static_cast<uint32_t>(flow.loops.size()); number-- > 0;) {
    const Loop& loop = flow.loops[number];
    if (loop.parent >= 0) loop_shares[loop.parent] += loop_shares[number];
    const LoopTrace& traced = evidence.trace.loops[number];
    // The branch back has the line of the loop's own statement.
    LoopForecast& own = result.loops.emplace_back(
        LoopForecast{number, loop.span.begin, evidence.lines[loop.span.end - 1], {}, loop_shares[number]});
    if (exact && traced.entries > 0 && !traced.open)
      own.trips = evidence.trace.instructions[flow.blocks[loop.header].begin].executed / traced.entries;
  }
  for (const auto& [line, own] : lines) result.lines.push_back(own);
  std::ranges::reverse(result.loops);
  std::ranges::stable_sort(result.loops, std::greater(), &LoopForecast::share);
  std::ranges::stable_sort(result.lines, std::greater(), &LineForecast::share);
}

// Returns whether a loop that matters runs for as long as its data says.
bool add_data_assumptions(Forecast& result, const Trace& trace) {
  const bool open = std::ranges::any_of(result.loops, [&](const LoopForecast& loop) {
    return trace.loops[loop.loop].open && loop.share > 0.1;
  });
  if (open) result.assumptions.emplace_back("a few dozen iterations where loaded data ends a loop");
  if (!open && trace.doubtful > tolerated_doubt * trace.executed)
    result.assumptions.emplace_back("random data where it decides a branch");
  const bool gathers = std::ranges::any_of(trace.accesses, [&](const AccessTrace& access) {
    return access.unknown && result.shares[access.instruction] > 0.02;
  });
  if (gathers) result.assumptions.emplace_back("plausible indices where an address depends on loaded data");
  if (!trace.complete)
    result.assumptions.emplace_back("that the part of the run which could be followed is like the rest");
  return open;
}

}  // namespace

Forecast forecast(const KernelAnalysis& analysis, const Launch& launch, const Gpu* gpu) {
  const Kernel& kernel = analysis.kernel();
  const AssumedLaunch assumed = complete_launch(analysis, launch);
  const Environment environment(kernel, assumed.launch);
  Forecast result{gpu != nullptr ? gpu : &usual_gpu(kernel.arch), environment.grid(), environment.block(),
                  assumed.assumptions};
  // Code runs on the later chips of its own generation, whose limits then count.
  const Arch arch =
      result.gpu->sm / 10 == kernel.arch.sm / 10 && gpu != nullptr ? Arch{result.gpu->sm} : kernel.arch;
  BlockNeeds needs = block_needs(analysis);
  needs.threads = static_cast<int>(volume(environment.block()));
  needs.shared_bytes += std::min(launch.shared_bytes.value_or(0), 1U << 30);
  result.registers = needs.registers;
  result.occupancy = occupancy(arch, needs);
  if (result.occupancy.blocks == 0 && (launch.block || launch.shared_bytes))
    throw Error(fmt::format("a block of {} threads needs more {} than a multiprocessor has", *needs.threads,
                            result.occupancy.limit));
  if (kernel.instructions.empty()) return result;

  const TraceOptions options = trace_options(*result.gpu, arch, needs, assumed);
  const Trace trace = trace_launch(analysis, environment, options);
  std::optional<Trace> other;
  if (assumed.other) other = trace_launch(analysis, Environment(kernel, *assumed.other), options);
  if (const uint32_t dynamic = launch.shared_bytes || kernel.shared_bytes.value_or(0) != 0
                                   ? 0
                                   : least_dynamic_bytes(kernel, trace);
      dynamic != 0) {
    needs.shared_bytes += dynamic;
    result.occupancy = occupancy(arch, needs);
    result.assumptions.push_back(fmt::format("{} bytes of dynamic shared memory", dynamic));
  }

  const Workload load = find_workload(analysis, environment, trace, *result.gpu, needs, result.occupancy);
  const std::vector<SourceLine> lines = user_lines(kernel);
  const TracedLaunch evidence{analysis,
                              operations_of(analysis),
                              lines,
                              environment,
                              trace,
                              other ? &*other : nullptr,
                              load,
                              needs,
                              result.occupancy,
                              launch.grid.has_value()};
  LaunchTime time = estimate_time(load, true);
  result.loads = std::move(time.loads);
  result.shares = std::move(time.shares);
  result.limit = std::ranges::max_element(result.loads, {}, &UnitLoad::share)->name;
  result.findings = rank_findings(evidence, time.cycles);
  result.accesses = access_excesses(evidence);
  throw_if_cancelled();
  add_shares(result, evidence, assumed.exact && trace.complete);
  const bool open = add_data_assumptions(result, trace);
  if (!assumed.exact || !trace.complete || open) return result;
  result.microseconds = time.cycles / result.gpu->megahertz;
  if (trace.doubtful <= tolerated_doubt * trace.executed && !load.retries)
    result.executed = std::round(trace.executed);
  return result;
}

std::string verdict(const Forecast& forecast) {
  std::string text;
  if (forecast.microseconds) {
    const double time = *forecast.microseconds;
    const auto [scale, unit] = time < 999.5     ? std::pair(1.0, "µs")
                               : time < 999'500 ? std::pair(1e3, "ms")
                                                : std::pair(1e6, "s");
    text = fmt::format("about {:.{}f} {} on {}, ", time / scale, time / scale < 10 ? 1 : 0, unit,
                       to_upper(forecast.gpu->name));
  }
  if (!forecast.limit.empty()) text += fmt::format("limited by {}, ", forecast.limit);
  return text + fmt::format("{}% occupancy", forecast.occupancy.percent());
}

}  // namespace warpsmith
