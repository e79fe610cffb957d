// Any bytes are refused as a cubin, or can be lifted, printed and written back.
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/write.hpp"
#include "core/program/source_text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const Cubin cubin(input);
  Program program = lift_program(cubin, Lift::source);
  source_text(program);
  Diagnostics diagnostics;
  for (Kernel& kernel : program.kernels) encode_kernel(kernel, diagnostics);
  if (!diagnostics.has_errors()) insert_kernels(cubin, program, diagnostics);
}

}  // namespace warpsmith::test
