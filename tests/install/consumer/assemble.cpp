// Assembles a kernel in memory and prints its code again.
#include <cstdio>

#include "core/cubin/lift.hpp"
#include "core/pipeline/build.hpp"
#include "core/program/source_text.hpp"

int main() {
  using namespace warpsmith;
  const Source source({.path = "a.sass", .text = ".arch sm_90\n.kernel a\nMOV R0, 42;\nEXIT;\n"}, {});
  const Assembly assembly = assemble_source(source, {});
  if (has_errors(assembly.findings)) return 1;
  std::puts(source_text(lift_program(Cubin(assembly.cubin), Lift::source)).c_str());
}
