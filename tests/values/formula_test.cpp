// What a register holds, as hover words it.
#include "core/values/formula.hpp"

#include <doctest/doctest.h>

#include "core/cubin/lift.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

// What the last instruction's result holds.
std::string last_result(const std::string& body) {
  const Built built =
      build_text({90}, ".kernel k\n.param p 8\n.param n 4\nS2R R0, SR_TID.X;\n" + body + "\nEXIT;\n");
  REQUIRE_MESSAGE(built.codes(Severity::error).empty(), built.report());
  auto index = static_cast<uint32_t>(built.kernel().instructions.size()) - 1;
  const AccessTable& accesses = built.analysis().accesses();
  while (accesses[index].empty() || !accesses[index].back().write) --index;
  const auto formula =
      formula_of(built.analysis(), index, location_of(built.analysis().accesses()[index].back().first), true);
  return !formula ? "nothing" : (formula->high ? "high " : "") + formula->text;
}

TEST_CASE("the address of a vector addition reads the same on every architecture") {
  for (const std::string arch : {"50", "61", "70", "75", "80", "86", "90", "100", "120"}) {
    const std::string bytes = read_source("tests/fixtures/add.sm_" + arch + ".cubin");
    const Kernel kernel = lift_kernel(Cubin(bytes), 0, Lift::analysis);
    const KernelAnalysis analysis(kernel);
    std::vector<std::string> addresses;
    for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
      const auto& memory = operations_of(analysis)[index].memory;
      if (memory)
        addresses.push_back(formula_of(analysis, index, memory->addresses[0]).value_or(Formula{}).text);
    }
    std::ranges::sort(addresses);
    REQUIRE(addresses.size() == 3);
    for (size_t at = 0; at < 3; ++at)
      CHECK_MESSAGE(
          addresses[at] == "param_" + std::to_string(at) + " + 4*(blockDim.x*blockIdx.x + threadIdx.x)",
          arch);
  }
}

TEST_CASE("masks, shifts, comparisons and upper words") {
  CHECK(last_result("LOP3.LUT R4, R0, 0x1f, RZ, 0xc0, !PT;") == "threadIdx.x & 31");
  CHECK(last_result("SHF.R.U32.HI R4, RZ, 0x5, R0;\nIMAD R4, R4, 0x84, -R0;") ==
        "-threadIdx.x + 132*(threadIdx.x >> 5)");
  CHECK(last_result("MOV R4, 0x6;\nSHF.R.U32.HI R4, RZ, 0x1, R4;") == "3");
  CHECK(last_result("ISETP.GE.AND P0, PT, R0, n, PT;") == "threadIdx.x >= n");
  CHECK(last_result("LEA R4, P0, R0, p[0], 0x3;\nLEA.HI.X R5, R0, p[1], RZ, 0x3, P0;") ==
        "high p + 8*threadIdx.x");
}

TEST_CASE("a counter is its start and its steps") {
  const std::string head = "MOV R4, R0;\nagain:\nMOV R5, R4;\n", tail = "\n@P0 BRA again;";
  CHECK(last_result(head + "IADD3 R4, R4, n, RZ;\nISETP.LT.AND P0, PT, R4, 0x400, PT;\nMOV R6, R5;" + tail) ==
        "i*n + threadIdx.x");
  CHECK(last_result(head + "IADD3 R4, R4, R4, RZ;\nISETP.LT.AND P0, PT, R4, 0x400, PT;\nMOV R6, R5;" +
                    tail) == "nothing");
}

TEST_CASE("loaded data and guarded writes stay names") {
  CHECK(last_result("LDS R4, [0x400];") == "nothing");
  CHECK(last_result("LDS R4, [0x400];\nLEA R5, R4, R0, 0x2;") == "threadIdx.x + 4*R4");
  CHECK(last_result("ISETP.GE.AND P0, PT, R0, n, PT;\n@P0 MOV R0, 0x1;\nIADD3 R5, R0, 0x1, RZ;") == "R0 + 1");
}

}  // namespace
}  // namespace warpsmith::test
