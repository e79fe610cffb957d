// Code that no launch can run is an error.
#include "tests/cubin/editing.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

// The errors of a kernel with those lines.
std::string errors(const std::string& arch, const std::string& lines) {
  return build_text(".arch " + arch + "\n.kernel k\n" + lines + "\nEXIT;\n", {.least = Severity::error})
      .report();
}

void check_limit(const std::string& arch, const std::string& within, const std::string& beyond,
                 const std::string& message) {
  CHECK(errors(arch, within) == "");
  const std::string report = errors(arch, beyond);
  CHECK_MESSAGE(contains(report, message), beyond, " gives ", report);
}

}  // namespace

TEST_CASE("registers must fit the launch bounds and the compiler's limit") {
  for (const std::string bound :
       {".attribute max_threads, 1024, 1, 1\n", ".attribute reqntid, 32, 32, 1\n"}) {
    check_limit("sm_90", bound + "MOV R61, RZ;", bound + "MOV R62, RZ;", "leave each only 64");
    check_limit("sm_53", bound + "MOV R31, RZ;", bound + "MOV R32, RZ;", "leave each only 32");
    check_limit("sm_90", bound + ".registers 64", bound + ".registers 72", "needs 72 registers");
    check_limit("sm_90", bound + ".min_registers 64", bound + ".min_registers 65", "needs 65 registers");
  }
  const std::string odd = ".attribute max_threads, 288, 1, 1\n";
  check_limit("sm_90", odd + "MOV R165, RZ;", odd + "MOV R166, RZ;", "leave each only 168");
  const std::string option = ".attribute maxreg_count, 32\n";
  check_limit("sm_80", option + "MOV R29, RZ;", option + "@PT BRA a;\na:\nMOV R30, RZ;", "maxreg_count, 33");
}

TEST_CASE("shared memory, parameters, the stack and the block have limits by chip") {
  check_limit("sm_90", ".shared 49152", ".shared 49153", "dynamic shared memory");
  check_limit("sm_90a", ".shared 232448", ".shared 232449", "[over-limit]");
  check_limit("sm_61", ".param a 4352", ".param a 4353", "bytes of parameters");
  CHECK(errors("sm_70", ".param a 32764") == "");
  check_limit("sm_90", ".stack 524288", ".stack 524296", "bytes of stack");
  check_limit("sm_90", ".attribute max_threads, 1024, 1, 1", ".attribute max_threads, 1024, 2, 1",
              "2048 threads");
  const std::string frame = "\nIADD3 R1, R1, -0x20, RZ;\nSTL [R1], RZ;";
  check_limit("sm_80", ".stack 32" + frame, ".stack 16" + frame, "write '.stack 32'");
}

TEST_CASE("USETMAXREG takes only counts that it can set") {
  const auto lower = [](const std::string& count) {
    return ".registers 64\nUSETMAXREG.DEALLOC.CTAPOOL " + count + ";";
  };
  check_limit("sm_90a", lower("0x18"), lower("0x10"), "from 24 to 256");
  check_limit("sm_90a", lower("0x28"), lower("0x2c"), "multiple of 8");
  check_limit("sm_90a", lower("0x40"), lower("0x48"), "cannot lower");
  const auto raise = [](const std::string& count) {
    return ".registers 64\n.attribute max_threads, 256, 1, 1\nUSETMAXREG.TRY_ALLOC.CTAPOOL UP0, " + count +
           ";";
  };
  check_limit("sm_90a", raise("0x40"), raise("0x38"), "cannot raise");
  check_limit("sm_90a", raise("0x68"), raise("0x70"), "waits forever");
}
