// The rules that no register shows, calls and returns, and warpgroup operands.
#include "tests/hazards/findings.hpp"

namespace warpsmith::test {
namespace {

const std::string end = "--:-:-:-:5 EXIT;\n";

TEST_CASE("an access keeps its distance from a BAR, and other work may fill it") {
  const auto program = [](const std::string& stall, const std::string& between) {
    return "--:-:-:-:" + stall + " BAR.SYNC.DEFER_BLOCKING 0x0;\n" + between + "--:-:1:-:2 LDS R2, [RZ];\n" +
           end;
  };
  check_mends(90, program("5", ""), "stall-too-short");
  CHECK(errors(90, program("6", "")).empty());
  CHECK(errors(90, program("1", "--:-:-:-:5 MOV R4, RZ;\n")).empty());
}

TEST_CASE("a DEPBAR needs a stall of 4") {
  const auto program = [](const std::string& stall) {
    return "--:-:1:-:2 LDS R2, [RZ];\n--:-:-:-:" + stall + " DEPBAR.LE SB0, 0x0;\n--:-:-:-:1 MOV R3, R2;\n" +
           end;
  };
  check_mends(90, program("3"), "stall-too-short");
  CHECK(errors(90, program("4")).empty());
}

TEST_CASE("a wait under a guard counts only for lines under that guard") {
  const auto program = [](const std::string& guard) {
    return "--:-:1:-:2 LDS R2, [RZ];\n--:-:-:-:4 @P0 DEPBAR.LE SB0, 0x0;\n--:-:-:-:1 " + guard +
           " MOV R3, R2;\n" + end;
  };
  check_mends(90, program(""), "missing-wait");
  check_mends(90, program("@P1"), "missing-wait");
}

TEST_CASE("a fence is awaited before the BAR that publishes it") {
  const auto program = [](const std::string& wait) {
    return "--:-:1:-:2 FENCE.VIEW.ASYNC.S;\n" + wait + ":-:-:-:6 BAR.SYNC.DEFER_BLOCKING 0x0;\n" + end;
  };
  check_mends(90, program("--"), "missing-wait");
  CHECK(errors(90, program("01")).empty());
}

TEST_CASE("a habit of the compiler is not asked of an author") {
  CHECK(errors(90, "--:-:-:-:1 CCTL.IVALL;\n--:-:-:-:1 NOP;\n" + end).empty());
}

TEST_CASE("nothing is pending at a call to other code, nor when a function returns") {
  for (const int sm : {75, 90, 120}) {
    check_mends(sm, "--:-:1:-:2 LDS R16, [RZ];\n--:-:-:-:5 CALL.ABS.NOINC R8;\n" + end, "missing-wait");
    check_mends(sm, "--:1:-:-:2 STS [RZ], R4;\n--:-:-:-:5 CALL.ABS.NOINC R8;\n" + end, "missing-wait");
    check_mends(sm, ".kernel f\n.function\n--:-:1:-:2 LDS R4, [RZ];\n--:-:-:-:5 RET.ABS.NODEC R20 0x0;\n",
                "missing-wait");
  }
}

TEST_CASE("a load into an MMA's operand is over by the WARPGROUP.ARRIVE, not just by the MMA") {
  const auto program = [](const std::string& at_arrive, const std::string& at_mma) {
    return ".arch sm_90a\n--:-:1:-:2 LDSM.16.M88.4 R8, [R2];\n" + at_arrive + ":-:-:-:6 WARPGROUP.ARRIVE;\n" +
           at_mma +
           ":-:-:-:4 HGMMA.64x8x16.F32 R24, R8, gdesc[UR4], RZ, !UPT, gsb0;\n"
           "--:-:-:-:2 WARPGROUP.DEPBAR.LE gsb0, 0x0;\n" +
           end;
  };
  check_mends(90, program("--", "01"), "missing-wait");
  CHECK(errors(90, program("01", "--")).empty());
}

TEST_CASE("a write some blocks before an MMA needs an arrival on every path") {
  const auto program = [](const std::string& first, const std::string& second) {
    return ".arch sm_90a\n--:-:-:Y:f MOV R8, RZ;\none:\n--:-:-:Y:f " + first +
           ";\n--:-:-:Y:f @P0 BRA three;\n--:-:-:Y:f " + second +
           ";\nthree:\n--:-:-:Y:f NOP;\nfour:\n"
           "--:-:-:-:4 HGMMA.64x8x16.F32 R24, R8, gdesc[UR4], RZ, !UPT, gsb0;\n"
           "--:-:-:-:2 WARPGROUP.DEPBAR.LE gsb0, 0x0;\n" +
           end;
  };
  CHECK(errors(90, program("WARPGROUP.ARRIVE", "NOP")).empty());
  CHECK(errors(90, program("NOP", "WARPGROUP.ARRIVE")).size() == 1);
}

TEST_CASE("a unit that is busy after the producer covers its latency, and one in another unit does not") {
  const auto program = [](const std::string& between) {
    return "--:-:-:-:1 IADD3 R4, R2, 0x1, RZ;\n--:-:-:-:1 " + between +
           ";\n--:-:-:-:1 IADD3 R5, R4, 0x1, RZ;\n" + end;
  };
  CHECK(errors(90, program("LOP3.LUT R6, R2, R3, RZ, 0xc0, !PT")).empty());
  CHECK(certain_errors(90, program("FADD R6, R2, R3")) == Codes{"stall-too-short"});
}

TEST_CASE("the distances that ptxas leaves in a plain wmma kernel and at a grid's barrier get no warning") {
  const auto is_quiet = [](int sm, const std::string& text) {
    return std::ranges::count(build_text(Arch{sm}, text + end).codes(), "stall-too-short") == 0;
  };
  CHECK(is_quiet(75, "--:-:6:Y:e HMMA.1688.F32 R16, R10, R12, R16;\n20:-:-:-:4 STG.E.64.SYS [R8], R16;\n"));
  CHECK(is_quiet(120, "--:-:-:Y:5 CS2R.32 R7, SR_CgaSize;\n--:-:-:Y:5 IMAD R7, R7, -0xa0, RZ;\n"));
  CHECK(is_quiet(80, "--:-:-:Y:4 CS2R.32 R4, SR_PM0;\n--:-:-:Y:5 SHF.R.U32.HI R5, RZ, 0x3, R4;\n"));
  CHECK(!is_quiet(90, "--:-:-:Y:4 CS2R R4, SRZ;\n--:-:-:Y:5 SHF.R.U32.HI R5, RZ, 0x3, R4;\n"));
}

TEST_CASE("one scoreboard counts any number of loads") {
  std::string text;
  for (int number = 8; number < 200; ++number)
    text += "--:-:1:-:2 LDS R" + std::to_string(number) + ", [RZ];\n";
  CHECK(errors(90, text + "01:-:-:-:1 MOV R2, R8;\n" + end).empty());
}

TEST_CASE("before sm_70 textures and global loads share one queue") {
  const auto program = [](const std::string& wait) {
    return "--:-:-:-:1 TEXS.NODEP RZ, R0, R4, R5, 0x54, 2D, R;\n--:-:1:-:2 LDG.E R2, [R6];\n" + wait +
           ":-:-:-:1 MOV R3, R0;\n" + end;
  };
  CHECK(errors(50, program("01")).empty());
  CHECK(errors(50, program("--")) == Codes{"missing-wait"});
}

}  // namespace
}  // namespace warpsmith::test
