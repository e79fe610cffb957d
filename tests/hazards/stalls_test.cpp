#include <doctest/doctest.h>

#include "core/analysis/hazards.hpp"
#include "tests/hazards/findings.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("on sm_100 a branch may follow its VOTEU as closely as ptxas puts it") {
  const auto objects = [](const std::string& stall) {
    const std::string text =
        "--:-:-:-:" + stall + " VOTEU.ANY UP0, PT;\n--:-:-:-:7 BRA.U UP0, on;\non:\n--:-:-:-:5 EXIT;\n";
    return !errors(100, text).empty() || !build_text(Arch{100}, text).codes(Severity::warning).empty();
  };
  CHECK(!objects("2"));
  CHECK(objects("1"));
}

TEST_CASE("a result takes 4 cycles in its own pipe and 5 across") {
  check_hazards(90, R"(
--:-:-:-:3  FADD R2, RZ, 1;
--:-:-:-:4  FADD R3, R2, 1;
//                   ^^ error: stall-too-short 3 cycles after the FADD at line 2 writes it, but that takes 4 cycles
--:-:-:-:4  FADD R4, R3, 1;
--:-:-:-:5  IADD3 R5, R4, 0x1, RZ;
//                    ^^ error: stall-too-short takes 5 cycles
--:-:-:-:5  FADD R6, R5, 1;
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("a predicate takes longer as a guard than as data") {
  check_hazards(86, R"(
--:-:-:-:4  ISETP.EQ.AND P0, PT, RZ, RZ, PT;
--:-:-:-:8  SEL R2, RZ, 0x1, P0;
--:-:-:-:1  @P0 MOV R3, 0x1;
//^ error: stall-too-short takes 13 cycles
--:-:-:-:5  @P0 EXIT;
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("the second register of a pair counts") {
  check_hazards(90, R"(
--:-:-:-:2  DADD R2, RZ, RZ;
--:-:-:-:4  MOV R4, R3;
//                  ^^ error: stall-too-short R3 is read
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("a pair that compiled code never shows has the latency measured on Hopper") {
  check_mends(90, "--:-:-:-:5 HMNMX2 R7, RZ, RZ, !PT;\n--:-:-:-:1 DADD R2, RZ, R6;\n--:-:-:-:5 EXIT;\n",
              "stall-too-short");
}

TEST_CASE("the carry flag and uniform registers have latencies") {
  check_hazards(50, R"(
--:-:-:-:2  IADD R2.CC, RZ, 0x1;
--:-:-:-:1  IADD.X R3, RZ, RZ;
//^ error: stall-too-short the carry flag is read
--:-:-:-:5  EXIT;
)");
  check_hazards(80, R"(
--:-:-:-:4  UIADD3 UR4, URZ, 0x1, URZ;
--:-:-:-:1  MOV R2, UR4;
//^ error: stall-too-short UR4 is read
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("a slow result must not land on a later one") {
  check_hazards(90, R"(
--:-:-:-:2  HMMA.16816.F32 R4, R8, R12, RZ;
--:-:-:-:4  MOV R7, 0x1;
//^ error: stall-too-short the earlier write can land last
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("a slow comparison may issue together with a write of its predicate") {
  CHECK(errors(
            50,
            "--:-:-:-:0 PSETP.AND.AND P6, PT, !PT, PT, PT;\n--:-:1:-:2 @P4 DSETP.GT.AND P6, PT, R2, RZ, PT;\n"
            "01:-:-:-:5 EXIT;\n")
            .empty());
}

TEST_CASE("the shortest path counts, also around a loop") {
  const std::string loop = R"(
--:-:-:Y:d  ISETP.EQ.AND P0, PT, RZ, RZ, PT;
--:-:-:Y:d  ISETP.EQ.AND P1, PT, RZ, RZ, PT;
again:
--:-:-:-:1  @P0 MOV R2, 0x1;
--:-:-:-:1  ISETP.EQ.AND P0, PT, RZ, 0x1, PT;
--:-:-:-:5  @P1 BRA again;
--:-:-:-:5  EXIT;
)";
  CHECK(errors(90, loop) == Codes{"stall-too-short"});
  const std::string mended = apply_fix({90}, loop, "stall-too-short");
  CHECK(mended.find("--:-:-:Y:c  @P1 BRA") != std::string::npos);
  CHECK(errors(90, mended).empty());
}

TEST_CASE("a jump that is taken lasts 5 cycles, whatever its stall") {
  const std::string end = "--:-:-:-:5 EXIT;\n";
  const std::string start = "--:-:-:-:1 FADD R0, R4, R5;\n--:-:-:-:1 @P0 BRA there;\n";
  const std::string read = "--:-:-:-:1 FADD R1, R0, R5;\n";
  CHECK(errors(90, start + "--:-:-:-:5 EXIT;\nthere:\n" + read + end).empty());
  CHECK(errors(90, start + read + "there:\n" + end) == Codes{"stall-too-short"});
}

TEST_CASE("opposite guards share nothing, until the predicate changes") {
  const std::string start = "--:-:-:Y:d ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n";
  const std::string end = "--:-:-:-:5 EXIT;\n";
  CHECK(errors(90, start + "--:-:-:-:1 @P0 MOV R2, 0x1;\n--:-:-:-:1 @!P0 MOV R3, R2;\n" + end).empty());
  CHECK(errors(90, start + "--:-:-:-:1 @P0 MOV R2, 0x1;\n--:-:-:-:1 @P0 MOV R3, R2;\n" + end) ==
        Codes{"stall-too-short"});
  CHECK(errors(90, start + "--:-:-:-:1 @P0 HMMA.16816.F32 R4, R8, R12, RZ;\n" + start +
                       "--:-:-:-:1 @!P0 MOV R3, R7;\n" + end) == Codes{"stall-too-short"});
}

TEST_CASE("where no stall is long enough, the fix adds a NOP") {
  const std::string text =
      "--:-:-:Y:f HMMA.16816.F32 R4, R8, R12, RZ;\n--:-:-:-:1 MOV R2, R7;\n--:-:-:-:5 EXIT;\n";
  const std::string mended = apply_fix({90}, text, "stall-too-short");
  CHECK(mended.find("NOP;") != std::string::npos);
  CHECK(errors(90, mended).empty());
}

TEST_CASE("Maxwell's memory instructions read late, and its branches need 5 cycles") {
  CHECK(errors(50, "--:-:-:-:4 MOV R2, RZ;\n--:-:-:-:1 STS [RZ], R2;\n--:-:-:-:5 EXIT;\n").empty());
  CHECK(errors(50, "--:-:-:-:1 MOV R2, RZ;\n--:-:-:-:1 STS [RZ], R2;\n--:-:-:-:5 EXIT;\n") ==
        Codes{"stall-too-short"});
  check_mends(50, "--:-:-:-:1 BAR.SYNC 0x0;\n--:-:-:-:5 EXIT;\n", "stall-too-short");
}

TEST_CASE("a long stall needs the yield flag") {
  check_mends(90, "--:-:-:-:c NOP;\n--:-:-:-:5 EXIT;\n", "illegal-stall");
  check_mends(70, "--:-:-:-:0 NOP;\n--:-:-:-:5 EXIT;\n", "illegal-stall");
  CHECK(errors(50, "--:-:-:-:f NOP;\n--:-:-:-:5 EXIT;\n").empty());
  check_mends(50, "--:-:-:-:d ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n--:-:-:-:5 @P0 EXIT;\n--:-:-:-:5 EXIT;\n",
              "stall-too-short");
}

TEST_CASE("dual issue takes two units") {
  CHECK(errors(52, "--:-:-:-:0 MOV R2, RZ;\n--:-:-:-:1 STS [RZ], RZ;\n--:-:-:-:5 EXIT;\n").empty());
  check_mends(52, "--:-:-:-:0 MOV R2, RZ;\n--:-:-:-:1 MOV R3, RZ;\n--:-:-:-:5 EXIT;\n", "illegal-dual-issue");
}

TEST_CASE("a stall is spare only as far as no later reader needs it") {
  const std::string text = R"(
--:-:-:Y:f  ISETP.EQ.AND P0, PT, RZ, RZ, PT;
--:-:-:-:4  MOV R2, 0x1;
--:-:-:-:5  @P0 EXIT;
--:-:-:-:5  EXIT;
)";
  CHECK(build_text(Arch{90}, text).analysis().hazards().slack[0].spare_stall == 6);
  const std::string mended = apply_fix({90}, text, "long-stall");
  CHECK(mended.find(":9  ISETP") != std::string::npos);
  CHECK(build_text(Arch{90}, mended).codes().empty());
}

}  // namespace
}  // namespace warpsmith::test
