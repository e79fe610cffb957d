#include "tools/timing/confirm.hpp"

#include <fmt/format.h>

#include "core/analysis/hazards/close_pairs.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/lift.hpp"
#include "core/isa/chip_range.hpp"
#include "core/program/print.hpp"
#include "tools/timing/observations.hpp"

namespace warpsmith {
namespace {

// Of the dependences from one instruction to the next, the one that the table holds to be slowest.
struct SlowestPair {
  const LatencyTable& table;
  uint32_t producer;
  uint32_t consumer;
  std::optional<PortPair> ports{};
  Latency latency{};
  int distance = 0;

  int horizon = 40;
  int reach(const Touch&) const { return 0; }
  void enter(uint32_t) {}
  void leave(const Touch&, int) {}
  void boundary(const Touch&, uint32_t, int) {}
  void pair(const Touch& first, const Touch& second) {
    if (first.instruction != producer || second.instruction != consumer) return;
    const PortPair own{first.file, dependence_of(first.write, second.write), first.port, second.port};
    const Latency known = table.find(own.file, own.dependence, own.first, own.second);
    if (ports && known.likely <= latency.likely) return;
    ports = own;
    latency = known;
    distance = second.time - first.time;
  }
};

struct Failure {
  uint32_t offset = 0;
  int stall = 0;
};

// By kernel, the longest stall that went wrong.
std::map<std::string_view, Failure> longest_failures(std::string_view results) {
  std::map<std::string_view, Failure> failures;
  take_until(results, '\n');
  while (!results.empty()) {
    const std::vector<std::string_view> cells = split(take_until(results, '\n'), '\t');
    if (cells.size() != 5) throw Error("each result must have five columns");
    if (leading_number(cells[4]) == 0) continue;
    const auto hex = [](std::string_view text) { return static_cast<uint32_t>(parse_hex(text).value_or(0)); };
    Failure& failure = failures[cells[0]];
    failure = {hex(cells[1]), std::max<int>(failure.stall, Control::from_bits(hex(cells[3])).stall)};
  }
  return failures;
}

}  // namespace

std::string measured_latencies(const Cubin& cubin, std::string_view results) {
  const Arch arch = cubin.arch();
  const LatencyTable mined(arch, LatencyTable::Sources::mined);
  std::map<PortPair, int> measured;
  for (const auto& [name, failure] : longest_failures(results)) {
    const auto number = cubin.find_kernel(name);
    if (!number) throw Error(fmt::format("the cubin has no kernel {}", name));
    Kernel kernel = lift_kernel(cubin, *number, Lift::analysis);
    const auto producer = static_cast<uint32_t>(instruction_index(arch, failure.offset));
    kernel.instructions.at(producer).control.stall = failure.stall;
    const FlowGraph flow = build_flow(kernel);
    const AccessTable accesses(kernel);
    const Steps steps(kernel, accesses, flow);
    SlowestPair slowest{mined, producer,
                        producer + (kernel.instructions.at(producer + 1).mnemonic == "NOP" ? 2 : 1)};
    ClosePairs(steps, slowest).run();
    // What needs a scoreboard goes wrong at any stall.
    if (!slowest.ports) continue;
    const bool missed = slowest.distance >= slowest.latency.required;
    fmt::print(stderr, "{}\t{}\t{}\twrong at {}\tmined {}/{}/{}\n",
               missed ? "beyond the mined bound" : "within it", to_string(kernel.instructions[producer]),
               to_string(kernel.instructions[slowest.consumer]), slowest.distance, slowest.latency.required,
               slowest.latency.likely, slowest.latency.safe);
    if (slowest.distance + 1 >= slowest.latency.required) {
      measured[*slowest.ports] = std::max(measured[*slowest.ports], slowest.distance + 1);
    }
  }
  std::map<std::tuple<RegisterFile, Dependence, Port, int>, std::string> seconds;
  for (const auto& [pair, cycles] : measured) {
    seconds[{pair.file, pair.dependence, pair.first, cycles}] += ' ' + port_name(arch, pair.second);
  }
  std::string text =
      "# Written by `warpsmith-timing confirm`: one cycle less gave a wrong result on a GPU.\n";
  for (const auto& [key, names] : seconds) {
    const auto [file, dependence, first, cycles] = key;
    text += fmt::format("{} measured {} {} {}{}\n", arch.sm, matrix_name(file, dependence),
                        port_name(arch, first), cycles, names);
  }
  return text;
}

}  // namespace warpsmith
