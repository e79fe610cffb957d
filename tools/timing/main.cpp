// Mines one chip's timing from the code that NVIDIA's compiler made for it.
#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/cubin/lift.hpp"
#include "core/machine/traits.hpp"
#include "server/host/files.hpp"
#include "tools/timing/confirm.hpp"
#include "tools/timing/matrices.hpp"
#include "tools/timing/sample.hpp"
#include "tools/timing/survey.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view usage =
    R"(usage: warpsmith-timing mine TABLE CUBIN...   write a latency table, and print the evidence for it
       warpsmith-timing survey CUBIN...       print how the compiler treats each opcode
       warpsmith-timing confirm CUBIN RESULTS print the latencies that a run of pairs.py confirms
The cubins may follow `--one-in N`, which takes a sample of their kernels.
)";

// Returns the chip whose table they all belong to.
template <class Collector>
Arch collect(std::span<char*> paths, Collector& collector) {
  Arch chip;
  for_each_sampled_kernel(paths, Lift::analysis, [&](std::string_view path, const Kernel& kernel) {
    if (chip.sm == 0) chip = kernel.arch;
    // Ports are numbered by chip.
    if (!std::ranges::equal(timing_groups(chip), timing_groups(kernel.arch)) ||
        timing_chip(chip) != timing_chip(kernel.arch)) {
      throw Error(
          fmt::format("{} is for {}, whose timing is not that of {}", path, kernel.arch.name(), chip.name()));
    }
    collector.add(kernel);
  });
  if (chip.sm == 0) throw Error("the sample holds no kernel");
  return chip;
}

void mine(const std::string& table, std::span<char*> paths) {
  Observations observations;
  const Arch arch = collect(paths, observations);
  const auto result = observations.result();
  write_file(table, latency_table_text(arch, result));
  fmt::print("matrix\tfirst\tsecond\tshortest\tin plain code\twitnesses\texample\n");
  for (const auto& [pair, seen] : result) {
    fmt::print("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", matrix_name(pair.file, pair.dependence),
               port_name(arch, pair.first), port_name(arch, pair.second), seen.shortest, seen.shortest_plain,
               seen.witnesses, seen.example);
  }
}

int run(std::span<char*> arguments) {
  const std::string_view command = arguments.empty() ? "" : arguments[0];
  if (command == "mine" && arguments.size() > 2) {
    mine(arguments[1], arguments.subspan(2));
  } else if (command == "survey" && arguments.size() > 1) {
    Survey survey;
    collect(arguments.subspan(1), survey);
    fmt::print("{}", survey.text());
  } else if (command == "confirm" && arguments.size() == 3) {
    const MappedFile file(arguments[1]);
    fmt::print("{}", measured_latencies(Cubin(file.bytes()), read_file(arguments[2])));
  } else {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** values) {
  try {
    return warpsmith::run({values + 1, values + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "warpsmith-timing: {}\n", error.what());
    return 1;
  }
}
