// Mines one chip's timing from the code that NVIDIA's compiler made for it.
#include <fmt/core.h>

#include "core/cubin/lift.hpp"
#include "core/isa/traits.hpp"
#include "core/text/error.hpp"
#include "server/host/files.hpp"
#include "server/learn/timing/matrices.hpp"
#include "server/learn/timing/survey.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view usage =
    R"(usage: warpsmith-timing mine TABLE CUBIN...   write a latency table, and print the evidence for it
       warpsmith-timing survey CUBIN...       print how the compiler treats each opcode
)";

// Returns the chip whose table they all belong to.
template <class Collector>
Arch collect(std::span<char*> paths, Collector& collector) {
  Arch chip;
  for (const char* path : paths) {
    const MappedFile file(path);
    const Cubin cubin(file.bytes());
    if (chip.sm == 0) chip = cubin.arch();
    // Ports are numbered by chip.
    if (!std::ranges::equal(timing_groups(chip), timing_groups(cubin.arch())) ||
        timing_chip(chip) != timing_chip(cubin.arch())) {
      throw Error(fmt::format("{} is for {}, whose timing is not that of {}", path, cubin.arch().name(),
                              chip.name()));
    }
    for (size_t kernel = 0; kernel < cubin.kernels().size(); ++kernel)
      collector.add(lift_kernel(cubin, kernel, Lift::analysis));
  }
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
