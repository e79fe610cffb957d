// Following warps: trip counts, divergence and what stays unknown. The counts here are worked out by hand.
#include <doctest/doctest.h>

#include <cstring>

#include "core/values/trace.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

// R0 is the thread's index, R2 and R3 point to a buffer, and `n` is a number.
Trace traced(const std::string& body, uint32_t n, uint32_t blocks = 1, uint32_t threads = 32) {
  const Built built = build_text({90},
                                 ".kernel k\n.param p 8\n.param n 4\n.stack 16\nS2R R0, SR_TID.X;\nLDC.64 "
                                 "R2, p;\nULDC.64 UR4, c[0x0][0x208];\n" +
                                     body + "EXIT;\n");
  REQUIRE_MESSAGE(built.codes(Severity::error).empty(), built.report());
  std::string parameters(12, '\0');
  std::memcpy(&parameters[8], &n, sizeof n);
  const Launch launch{Dimensions{blocks, 1, 1}, Dimensions{threads, 1, 1}, 0, parameters, {{0, 1 << 30}}};
  return trace_launch(built.analysis(), Environment(built.kernel(), launch));
}
constexpr double around_body = 4;

std::string loop(const std::string& name, const std::string& counter, const std::string& test,
                 const std::string& body = "") {
  return "MOV " + counter + ", RZ;\n" + name + ":\n" + body + "IADD3 " + counter + ", " + counter +
         ", 0x1, RZ;\nISETP." + test + ", PT;\n@P0 BRA " + name + ";\n";
}

TEST_CASE("a loop runs as often as its test says, however long that is") {
  for (const uint32_t n : {1U, 2U, 5U, 13U, 14U, 1000U, 2'000'000'000U}) {
    for (const std::string test :
         {"LT.AND P0, PT, R4, n", "NE.AND P0, PT, R4, n", "LT.U32.AND P0, PT, R4, n"}) {
      const Trace trace = traced(loop("again", "R4", test), n);
      CHECK(trace.complete);
      CHECK(trace.executed == doctest::Approx(around_body + 1 + 3.0 * n).epsilon(1e-12));
    }
  }
}

TEST_CASE("loops in loops multiply, and a triangle is half a square") {
  const std::string inner = loop("inner", "R5", "LT.AND P0, PT, R5, n");
  CHECK(traced(loop("outer", "R4", "LT.AND P0, PT, R4, n", inner), 10'000).executed ==
        doctest::Approx(3e8).epsilon(0.001));
  const std::string triangle = loop("inner", "R5", "LT.AND P0, PT, R5, R4");
  CHECK(traced(loop("outer", "R4", "LT.AND P0, PT, R4, n", triangle), 10'000).executed ==
        doctest::Approx(1.5e8).epsilon(0.005));
}

TEST_CASE("work that every fourth iteration does is counted a quarter of the time") {
  const std::string body = "LOP3.LUT P1, RZ, R4, 0x3, RZ, 0xc0, !PT;\n@P1 BRA skip;\nNOP;\nskip:\n";
  CHECK(traced(loop("again", "R4", "LT.AND P0, PT, R4, n", body), 100'000).instructions[6].executed ==
        doctest::Approx(25'000).epsilon(0.001));
}

TEST_CASE("a counter that is spilled is still followed") {
  const Trace trace = traced(
      "LDC R1, c[0x0][0x28];\nIADD3 R1, R1, -0x10, RZ;\nSTL [R1], RZ;\nagain:\nLDL R4, [R1];\nIADD3 R4, R4, "
      "0x1, RZ;\n"
      "STL [R1], R4;\nISETP.LT.AND P0, PT, R4, n, PT;\n@P0 BRA again;\n",
      5'000'000);
  CHECK(trace.instructions[6].executed == doctest::Approx(5e6));
}

TEST_CASE("blocks past a bound do less, in any grid") {
  const std::string body = "S2R R4, SR_CTAID.X;\nISETP.GE.AND P0, PT, R4, n, PT;\n@P0 EXIT;\nNOP;\n";
  CHECK(traced(body, 7, 20, 64).instructions[6].executed == 14);
  CHECK(traced(body, 300'000'000, 1'000'000'000, 64).instructions[6].executed ==
        doctest::Approx(6e8).epsilon(0.04));
}

TEST_CASE("lanes that part run in turn, and meet again only at BSYNC") {
  const std::string parting =
      "LOP3.LUT P0, RZ, R0, 0x1, RZ, 0xc0, !PT;\nBSSY B0, met;\n@P0 BRA other;\nNOP;\nother:\nNOP;\nBSYNC "
      "B0;\nmet:\nNOP;\n";
  const Trace trace = traced(parting, 0);
  CHECK(trace.instructions[6].lanes == 16);
  CHECK(trace.instructions[6].narrowed_by == 5);
  CHECK(trace.instructions[7].executed == 2);
  CHECK(trace.instructions[9].executed == 1);
  CHECK(trace.instructions[9].narrowed_by == no_instruction);
}

TEST_CASE("a swizzle is exact, and an address from loaded data is unknown") {
  const std::string column = "SHF.L.U32 R4, R0, 0x7, RZ;\n";
  CHECK(traced(column + "LDS R6, [R4+0x400];\n", 0).accesses.at(0).excess() == 32);
  CHECK(traced(
            column + "SHF.L.U32 R5, R0, 0x2, RZ;\nLOP3.LUT R4, R4, R5, RZ, 0x3c, !PT;\nLDS R6, [R4+0x400];\n",
            0)
            .accesses.at(0)
            .excess() == 1);
  const Trace gather = traced(
      "IMAD.WIDE R4, R0, 0x4, R2;\nLDG.E R6, desc[UR4][R4.64];\nIMAD.WIDE R4, R6, 0x4, R2;\nLDG.E R6, "
      "desc[UR4][R4.64];\n",
      0);
  CHECK_FALSE(gather.accesses.at(0).unknown);
  CHECK(gather.accesses.at(1).unknown);
}

TEST_CASE("a loop that data ends is open, and one that never ends is given up") {
  const Trace open =
      traced("LDG.E R6, desc[UR4][R2.64];\n" + loop("again", "R4", "LT.AND P0, PT, R4, R6"), 0);
  CHECK(open.complete);
  CHECK(open.loops.at(0).open);
  CHECK_FALSE(traced("ISETP.EQ.AND P0, PT, RZ, RZ, PT;\nagain:\n@P0 BRA again;\n", 0, 1000, 1024).complete);
}

}  // namespace
}  // namespace warpsmith::test
