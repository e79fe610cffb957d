// Writes the random schedule blocks of the property test as two sources, to be compared on a GPU.
#include <fmt/format.h>

#include <exception>

#include "server/host/files.hpp"
#include "tests/schedule/random_block.hpp"

int main(int count, char** arguments) try {
  using namespace warpsmith;
  const std::optional<Arch> arch = count == 5 ? parse_arch(arguments[1]) : std::nullopt;
  if (!arch) {
    fmt::print(stderr, "usage: warpsmith-blocks ARCH KERNELS SCHEDULED.sass SERIAL.sass\n");
    return 2;
  }
  test::RandomBlock all;
  for (unsigned seed = 0; seed < std::stoul(arguments[2]); ++seed) {
    const test::RandomBlock block = test::random_block(*arch, seed);
    // Only the first kernel keeps its `.arch` line.
    const size_t start = seed == 0 ? 0 : block.serial.find('\n');
    all.scheduled += block.scheduled.substr(start);
    all.serial += block.serial.substr(start);
  }
  write_file(arguments[3], all.scheduled);
  write_file(arguments[4], all.serial);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
