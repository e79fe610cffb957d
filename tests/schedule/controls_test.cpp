#include "tests/schedule/scheduled.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("a dependent line gets the latency, and an independent one a single cycle") {
  const Scheduled code(90, "FADD R0, RZ, 1;\nFMUL R1, RZ, 2;\nFFMA R2, R1, R1, RZ;");
  CHECK(code.control("FADD").stall == 1);
  CHECK(code.control("FMUL").stall == 4);
  CHECK(code["FMUL"].control_origin == ControlOrigin::worked_out);
}

TEST_CASE("of the loads before many calls, just those that the routine reads get a barrier") {
  std::string text = "kernel_start:\n";
  for (int index = 0; index < 1500; ++index) {
    const std::string back = "back" + std::to_string(index);
    text +=
        "LDS R" + std::to_string(8 + index % 10) + ", [R2];\nMOV R4, " + back + ";\nCALL.REL.NOINC helper;\n";
    text += back + ":\n";
  }
  const Scheduled code(90, text + "EXIT;\nhelper:\nFADD R6, R6, R8;\nRET.REL.NODEC R4 kernel_start;");
  for (const Instruction& line : code.lines()) {
    if (line.mnemonic != "LDS") continue;
    REQUIRE((line.control.write_scoreboard != Control::no_scoreboard) ==
            (line.operands[0].terms[0].reg.number == 8));
  }
}

TEST_CASE("loads get barriers of their own, and only the first use waits") {
  const Scheduled code(86, "LDS R0, [RZ];\nS2R R1, SR_TID.X;\nFADD R2, R0, 1;\nFMUL R3, R0, 2;\nMOV R4, R1;");
  const int load = code.control("LDS").write_scoreboard;
  const int special = code.control("S2R").write_scoreboard;
  CHECK(load != special);
  CHECK(code.control("FADD").wait_mask == 1 << load);
  CHECK(code.control("FMUL").wait_mask == 0);
  CHECK(code.control("MOV").wait_mask == 1 << special);
}

TEST_CASE("a store gets a read barrier only if its source is overwritten") {
  const Scheduled code(75, "MOV R0, RZ;\nSTS [RZ], R0;\nIADD3 R0, RZ, 0x1, RZ;\nSTS [0x4], R0;");
  CHECK(code.control("IADD3").waits_for(code.control("STS").read_scoreboard));
  CHECK(code.control("STS").write_scoreboard == Control::no_scoreboard);
  CHECK(code.control("[0x4]").read_scoreboard == Control::no_scoreboard);
}

TEST_CASE("a load at the end of a loop is awaited at its start") {
  const Scheduled code(90, R"(
    MOV R0, RZ;
    MOV R1, RZ;
  again:
    FADD R1, R1, R0;
    FSETP.LT.AND P0, PT, R1, 9, PT;
    LDS R0, [RZ];
    @P0 BRA again;)");
  CHECK(code.control("FADD").waits_for(code.control("LDS").write_scoreboard));
  CHECK(code.cycles("FSETP", "BRA") >= 13);
}

TEST_CASE("a short load does not share a barrier with long ones, however many there are") {
  std::string text = "MOV R0, RZ;\nMOV R1, RZ;\n";
  for (int index = 2; index < 14; ++index) text += "LDG.E.SYS R" + std::to_string(index) + ", [R0];\n";
  text += "LDS R20, [RZ];\nFMUL R21, R20, 2;\n";
  for (int index = 2; index < 14; ++index) text += "FADD R21, R21, R" + std::to_string(index) + ";\n";
  const Scheduled code(75, text);
  for (const Instruction& line : code.lines()) {
    if (line.mnemonic == "LDG") CHECK_FALSE(code.control("FMUL").waits_for(line.control.write_scoreboard));
  }
}

TEST_CASE("a result is awaited in the subroutine that uses it") {
  const Scheduled code(50,
                       "LDS R0, [RZ];\nCAL double;\nSTS [RZ], R1;\nEXIT;\ndouble:\nFADD R1, R0, R0;\nRET;");
  CHECK(code.control("FADD").waits_for(code.control("LDS").write_scoreboard));
  CHECK(code.control("CAL").stall >= 5);
}

TEST_CASE("written control codes stay as they are among missing ones") {
  SUBCASE("a NOP makes up for a short written stall") {
    const Scheduled code(90, "--:-:-:-:1 FADD R0, RZ, 1;\nFMUL R1, R0, 2;");
    CHECK(code.control("FADD") == Control{});
    CHECK(code.place("NOP") == 1);
    CHECK(code.cycles("FADD", "FMUL") == 4);
  }
  SUBCASE("a load takes the barrier that a written line waits for") {
    const Scheduled code(90, "LDS R0, [RZ];\n10:-:-:-:1 FMUL R1, R0, 2;");
    CHECK(code.control("LDS").write_scoreboard == 4);
    CHECK(code.lines().size() == 3);
  }
  SUBCASE("a NOP waits for a written line that does not") {
    const Scheduled code(90, "LDS R0, [RZ];\nagain:\n--:-:-:-:1 FMUL R1, R0, 2;");
    CHECK(code.control("NOP").waits_for(code.control("LDS").write_scoreboard));
    CHECK(code.control("FMUL") == Control{});
    CHECK(code.built().kernel().labels.at(0).index == code.place("NOP"));
  }
  SUBCASE("a barrier in use by hand is left alone") {
    const Scheduled code(90,
                         "--:-:1:-:1 LDS R0, [RZ];\nS2R R1, SR_TID.X;\nMOV R2, R1;\n01:-:-:-:1 MOV R3, R0;");
    CHECK(code.control("S2R").write_scoreboard != 0);
  }
  SUBCASE("a hazard between two written lines is still an error") {
    const Built built =
        build_text(kernel_text(90, "MOV R2, RZ;\n--:-:-:-:1 FADD R0, RZ, 1;\n--:-:-:-:1 FMUL R1, R0, 2;"));
    CHECK(built.codes(Severity::error) == std::vector<std::string>{"stall-too-short"});
  }
}

TEST_CASE("a latency beyond one stall gets a NOP") {
  const Scheduled code(80, "HMMA.16816.F32 R0, R4, R8, R0;\nFADD R12, R0, 1;");
  CHECK(code.place("NOP") == 1);
  CHECK(code.cycles("HMMA", "FADD") > Control::max_stall);
}

TEST_CASE("independent lines pair up on Maxwell") {
  const Scheduled code(52, "MOV R0, RZ;\nLDS R1, [RZ];\nIADD R2, RZ, 0x4;\nLDS R3, [R2];");
  CHECK(code.control("MOV").stall == 0);
  CHECK(code.control("IADD").stall > 0);
}

TEST_CASE("what went wrong on a Hopper GPU is not relied on") {
  const Scheduled constants(90, "LDC R0, c[0x0][0x8];\nLDC R1, c[0x0][0xc];\nMOV R2, R1;\nMOV R3, R0;");
  CHECK(((constants.control("MOV R2").wait_mask | constants.control("MOV R3").wait_mask) >>
             constants.control("LDC R0").write_scoreboard &
         1) == 1);
  const Scheduled scoreboard(90, "STS [RZ], R0;\nBAR.SYNC 0x0;\nMOV R0, RZ;");
  CHECK(scoreboard.control("MOV").waits_for(scoreboard.control("STS").read_scoreboard));
  CHECK(Scheduled(90, "HMNMX2 R0, R1, R2, PT;\nHADD2 R3, R0, R0;").cycles("HMNMX2", "HADD2") >= 5);
}

TEST_CASE("barriers that no register shows") {
  SUBCASE("a group of copies sets the barrier that DEPBAR counts, and nothing else does") {
    const Scheduled code(80, "LDGDEPBAR;\nLDS R0, [RZ];\nDEPBAR.LE SB0, 0x0;\nMOV R1, R0;");
    CHECK(code.control("LDGDEPBAR").write_scoreboard == 0);
    CHECK(code.control("LDS").write_scoreboard != 0);
  }
  SUBCASE("a fence is over before the next access") {
    const Scheduled code(90, "FENCE.VIEW.ASYNC.S;\nMOV R0, RZ;\nBAR.SYNC.DEFER_BLOCKING 0x0;\nLDS R1, [RZ];");
    CHECK(code.control("BAR").waits_for(code.control("FENCE").write_scoreboard));
    CHECK(code.cycles("BAR", "LDS") >= 6);
  }
  SUBCASE("an acquiring load is over before the cache is invalidated") {
    const Scheduled code(75, "LDG.E.STRONG.GPU R2, [R0];\nCCTL.IVALL;");
    CHECK(code.control("CCTL").waits_for(code.control("LDG").write_scoreboard));
  }
  SUBCASE("nothing is pending at a call to unknown code") {
    const Scheduled code(75, "STL [R1], R4;\nCALL.ABS.NOINC R2;");
    CHECK(code.control("CALL").waits_for(code.control("STL").read_scoreboard));
  }
}

}  // namespace
}  // namespace warpsmith::test
