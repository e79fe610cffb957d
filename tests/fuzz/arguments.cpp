// The arguments of a launch are read or refused, and every address that they ask for lies inside the
// parameters.
#include "core/base/strings.hpp"
#include "server/host/cuda_arguments.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  if (input.find('@') != std::string_view::npos) return;  // it would read a file
  Kernel kernel{.arch = {90}};
  kernel.parameters.emplace();
  std::vector<std::string> texts;
  uint32_t end = 0;
  for (std::string_view line : split(input, '\n')) {
    const auto size = static_cast<uint32_t>(4 * take_byte(line));
    kernel.parameters->push_back({"p", size, end});
    texts.emplace_back(line);
    end += size;
  }
  for (const LaunchBuffer& buffer : describe_launch(kernel, "", "", {}, texts).buffers) {
    require(buffer.offset + 8 <= end, "an address lies inside the parameters");
    require(buffer.bytes > 0, "a buffer has bytes");
  }
}

}  // namespace warpsmith::test
