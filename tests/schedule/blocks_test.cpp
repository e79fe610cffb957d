#include "tests/schedule/scheduled.hpp"

namespace warpsmith::test {
namespace {

// A long chain that starts from `first`, so that the scheduler wants whatever writes it to go early.
std::string chain(const std::string& first) {
  return "--:-:-:-:1 FMUL R20, " + first +
         ", 2;\n--:-:-:-:1 FMUL R20, R20, 3;\n--:-:-:-:1 FMUL R20, R20, 4;\n";
}
std::string block(const std::string& lines) { return "<SCHEDULE_BLOCK>\n" + lines + "</SCHEDULE_BLOCK>\n"; }

TEST_CASE("independent chains are interleaved") {
  for (const int sm : {50, 90}) {
    const Scheduled code(sm, block("FADD R0, R8, 1;\nFADD R0, R0, 2;\nFMUL R1, R8, 3;\nFMUL R1, R1, 4;\n"));
    CHECK(code.place("R8, 3") < code.place("R0, 2"));
    CHECK(code.cycles("R8, 1", "R0, 2") == (sm == 50 ? 6 : 4));
  }
}

TEST_CASE("ORDERED and FORCE are obeyed") {
  const Scheduled ordered(50, block("<ORDERED>\n--:-:-:-:1 MOV R0, RZ;\n" + chain("R8") + "</ORDERED>\n"));
  CHECK(ordered.place("MOV") < ordered.place("FMUL"));
  const Scheduled forced(
      50, block("--:-:-:-:9 MOV R0, RZ; // FORCE\n--:-:-:-:9 MOV R1, RZ;\n--:-:-:-:1 MOV R2, RZ;\n"));
  CHECK(forced.control("MOV R0").stall == 9);
  CHECK(forced.control("MOV R1").stall == 1);
}

TEST_CASE("a load pairs with arithmetic on Maxwell and Pascal") {
  for (const int sm : {50, 61}) {
    const Scheduled code(sm, block("LDS R0, [RZ];\nLDS R1, [0x4];\nMOV R2, RZ;\nMOV R3, RZ;\n"));
    CHECK(code.control("MOV R2").stall == 0);
    CHECK(code.control("MOV R3").stall == 0);
  }
}

TEST_CASE("a line that cannot pair with the block after it still takes its own wait") {
  const Scheduled code(50, "S2R R0, SR_TID.X;\nIADD R2, R0, 1;\n" + block("STS [R0], R0;\n"));
  CHECK(code.control("IADD").wait_mask != 0);
  CHECK(code.place("IADD") == code.place("S2R") + 1);
}

TEST_CASE("maxas defect: a write does not overtake a write") {
  const Scheduled code(50, block("--:-:-:-:1 MOV R0, 0x1;\n--:-:-:-:1 MOV R0, 0x2;\n" + chain("R0")));
  CHECK(code.place("R0, 0x1") < code.place("R0, 0x2"));
}

TEST_CASE("maxas defect: a load overtakes neither a store nor a BAR") {
  const std::string load = "--:-:1:-:1 LDS R0, [R9];\n01:-:-:-:1 MOV R1, R0;\n" + chain("R1");
  const Scheduled store(50, block("--:-:-:-:1 MOV R2, RZ;\n--:-:-:-:1 STS [R8], R2;\n" + load));
  CHECK(store.place("STS") < store.place("LDS"));
  const Scheduled scoreboard(50, block("--:-:-:-:5 BAR.SYNC 0x0;\n" + load));
  CHECK(scoreboard.place("BAR") < scoreboard.place("LDS"));
  CHECK(scoreboard.control("BAR").stall >= 5);
}

TEST_CASE("maxas defect: EXIT and branches stay in place") {
  const Scheduled code(
      50, block(chain("R8") + "--:-:-:-:1 STS [RZ], R20;\n--:-:-:-:5 @P0 EXIT;\n"
                              "--:-:-:-:1 MOV R0, RZ;\n--:-:-:-:5 @P1 BRA end;\n--:-:-:-:1 MOV R1, RZ;\n") +
              "end:");
  CHECK(code.place("EXIT") == 4);
  CHECK(code.place("BRA") == 6);
}

TEST_CASE("maxas defect: a use does not overtake the use that waits") {
  const Scheduled code(50, "--:-:-:-:1 LDS R0, [RZ];\n--:-:1:-:2 LDS R1, [0x4];\n" +
                               block("01:-:-:-:1 MOV R2, R1;\n" + chain("R0")));
  CHECK(code.place("MOV") < code.place("FMUL"));
  CHECK(code.control("FMUL").wait_mask == 0);
}

TEST_CASE("a barrier still covers the earlier loads of its queue") {
  const Scheduled code(50,
                       block("--:-:-:-:1 MOV R8, RZ;\n--:-:-:-:1 LDS R0, [R8];\n--:-:1:-:1 LDS R1, [RZ];\n") +
                           "01:-:-:-:1 FADD R2, R0, R1;");
  CHECK(code.place("LDS R0") < code.place("LDS R1"));
}

TEST_CASE("many waits for one barrier stay between the loads before them and those after") {
  std::string loads, waits, later;
  for (int index = 0; index < 80; ++index) {
    loads += "--:-:1:-:1 LDS R" + std::to_string(index + 30) + ", [RZ];\n";
    waits += "01:-:-:-:1 MOV R" + std::to_string(index + 110) + ", RZ;\n";
    later += "--:1:-:-:1 STL [RZ], R1;\n";
  }
  const Scheduled code(50, block(loads + waits + later) + "01:-:-:-:1 NOP;");
  std::string kinds;
  for (const Instruction& line : code.lines()) {
    if (!kinds.ends_with(line.mnemonic.view())) kinds += line.mnemonic.view();
  }
  CHECK(kinds == "LDSMOVSTLNOPEXIT");
}

TEST_CASE("latencies are kept across both edges of a block") {
  const Scheduled code(50, "--:-:-:-:1 MOV R0, RZ;\n" +
                               block("--:-:-:-:1 IADD R1, R0, 0x1;\n--:-:-:-:1 MOV R2, RZ;\n"
                                     "--:-:-:-:1 ISETP.EQ.AND P0, PT, R9, RZ, PT;\n") +
                               "--:-:-:-:1 @P0 FADD R3, R9, R9;");
  CHECK(code.lines().size() == 6);
  CHECK(code.cycles("MOV R0", "IADD") >= 6);
  CHECK(code.cycles("ISETP", "FADD") == 13);
}

TEST_CASE("the line before a block stalls longer if nothing in the block can go first") {
  const Scheduled code(50, "--:-:-:-:0 MOV R0, RZ;\n" + block("--:-:-:-:1 IADD R1, R0, 0x1;\n"));
  CHECK(code.lines().size() == 3);
  CHECK(code.control("MOV").stall == 6);
}

TEST_CASE("names that share a register keep their order") {
  const Scheduled code(50, "<REGISTER_MAPPING>\n0 = early, late\n</REGISTER_MAPPING>\n" +
                               block("--:-:-:-:1 MOV early, RZ;\n--:-:-:-:1 IADD R1, early, 0x1;\n"
                                     "--:-:-:-:1 MOV late, 0x2;\n" +
                                     chain("late")));
  CHECK(code.place("IADD") < code.place("MOV late"));
}

TEST_CASE("nothing moves across a read of the clock") {
  const Scheduled code(
      50, block("--:-:-:-:1 CS2R R0, SR_CLOCKLO;\n" + chain("R8") + "--:-:-:-:1 CS2R R1, SR_CLOCKLO;\n"));
  CHECK(code.place("CS2R R0") == 0);
  CHECK(code.place("CS2R R1") == 4);
}

TEST_CASE("an empty block is nothing") { CHECK(Scheduled(90, block("")).lines().size() == 1); }

}  // namespace
}  // namespace warpsmith::test
