// Whatever the comments of PTX say, each instruction keeps a line.
#include "server/host/ptx_calls.hpp"

#include "core/program/source_lines.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  Kernel kernel;
  for (int line = 0; line < 8; ++line) {
    kernel.instructions.emplace_back().annotations = {{Symbol("loc"), {"b.py", "2"}},
                                                      {Symbol("ptx_line"), {std::to_string(line)}}};
  }
  add_commented_calls(kernel, input);
  for (const SourceLine& line : user_lines(kernel)) require(line.line != 0, "an instruction has a line");
}

}  // namespace warpsmith::test
