#include <doctest/doctest.h>

#include "core/analysis/hazards.hpp"
#include "tests/hazards/findings.hpp"

namespace warpsmith::test {
namespace {

const std::string end = "--:-:-:-:5 EXIT;\n";
const Codes missing_wait{"missing-wait"};

TEST_CASE("using the result of S2R needs a wait, on every family") {
  for (const int sm : {50, 61, 70, 75, 80, 89, 90, 100, 120}) {
    CAPTURE(sm);
    check_mends(sm, "--:-:1:Y:f S2R R2, SR_TID.X;\n--:-:-:-:1 MOV R3, R2;\n" + end, "missing-wait");
    check_mends(sm, "--:-:-:-:1 S2R R2, SR_TID.X;\n--:-:-:-:1 MOV R3, R2;\n" + end, "missing-wait");
  }
}

TEST_CASE("one missing wait is one error, at the first use") {
  check_hazards(86, R"(
--:-:3:-:1  LDS.64 R2, [RZ];
--:-:3:-:2  LDS R4, [0x8];
--:-:-:-:4  IADD3 R5, R3, 0x1, RZ;
//                    ^^ error: missing-wait R3 is read, but the LDS at line 2 may not have written it yet: wait for barrier 3
--:-:-:-:4  IADD3 R6, R2, R4, RZ;
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("overwriting a source needs either barrier; overwriting a result needs the write barrier") {
  check_mends(90, "--:-:-:-:2 STS [RZ], R2;\n--:-:-:-:1 MOV R2, 0x1;\n" + end, "missing-wait");
  CHECK(errors(90, "--:-:1:-:2 LDS R3, [R2];\n01:-:-:-:1 MOV R2, 0x1;\n" + end).empty());
  CHECK(errors(90, "--:2:1:-:2 LDS R3, [R2];\n02:-:-:-:1 MOV R2, 0x1;\n" + end).empty());
  CHECK(errors(90, "--:2:1:-:2 LDS R3, [R2];\n02:-:-:-:1 MOV R3, 0x1;\n" + end) == missing_wait);
}

TEST_CASE("a later barrier covers the earlier work of its own queue only") {
  const std::string use = "01:-:-:-:1 MOV R4, R2;\n" + end;
  CHECK(errors(80, "--:-:-:-:1 LDS R2, [RZ];\n--:-:1:-:2 LDS R3, [0x4];\n" + use).empty());
  CHECK(errors(80, "--:-:1:-:1 LDS R3, [0x4];\n--:-:-:-:2 LDS R2, [RZ];\n" + use) == missing_wait);
  CHECK(errors(80, "--:-:-:-:1 LDS R2, [RZ];\n--:-:1:-:2 MUFU.RCP R3, R5;\n" + use) == missing_wait);
  CHECK(errors(80, "--:-:-:-:1 LDS R2, [RZ];\n--:1:-:-:2 STS [0x4], R3;\n" + use) == missing_wait);
  CHECK(errors(90, "--:-:2:-:1 LDC R2, c[0x0][0x0];\n--:-:1:-:2 LDC R3, c[0x0][0xc];\n" + use) ==
        missing_wait);
  CHECK(errors(80, "--:-:-:-:1 LDL R2, [R1];\n--:-:1:-:2 LDL R3, [R1+0x4];\n" + use) == missing_wait);
}

TEST_CASE("reductions across the warp finish in order") {
  const auto program = [](const std::string& second) {
    return "--:-:-:-:2 REDUX.SUM UR8, R2;\n--:-:1:-:2 " + second + ";\n01:-:-:-:1 MOV R3, UR8;\n" + end;
  };
  CHECK(errors(90, program("REDUX.SUM UR6, R4")).empty());
  CHECK(errors(90, program("S2UR UR6, SR_CTAID.X")) == missing_wait);
}

TEST_CASE("DEPBAR leaves the youngest pending") {
  const std::string loads =
      "--:-:6:-:1 LDS R2, [RZ];\n--:-:6:-:2 LDS R3, [0x4];\n--:-:-:Y:d DEPBAR.LE SB5, 0x1;\n";
  CHECK(errors(50, loads + "--:-:-:-:1 MOV R4, R2;\n" + end).empty());
  CHECK(errors(50, loads + "--:-:-:-:1 MOV R4, R3;\n" + end) == missing_wait);
}

TEST_CASE("a wait must lie on every path, and ignores its guard") {
  const std::string load = "--:-:1:-:2 LDS R2, [RZ];\n";
  const std::string use = "join:\n--:-:-:-:1 MOV R3, R2;\n" + end;
  check_mends(75, load + "--:-:-:-:5 @P0 BRA join;\n01:-:-:-:1 NOP;\n" + use, "missing-wait");
  CHECK(errors(75, load + "01:-:-:-:5 @P0 BRA join;\n--:-:-:-:1 NOP;\n" + use).empty());
}

TEST_CASE("a load at the bottom of a loop reaches the top") {
  check_mends(90,
              "again:\n--:-:-:-:4 MOV R3, R2;\n--:-:1:-:2 LDS R2, [RZ];\n--:-:-:-:5 @P0 BRA again;\n" + end,
              "missing-wait");
}

TEST_CASE("a jump table carries what is pending; a guessed one is doubtful") {
  const std::string rest = "\ntarget:\n--:-:-:-:1 MOV R3, R2;\n" + end;
  const std::string start = "--:-:1:-:2 LDS R2, [RZ];\n--:-:-:-:5 BRX R4 -0x18;";
  CHECK(certain_errors(50, start + " .targets target" + rest) == missing_wait);
  CHECK(is_only_doubted(50, start + rest));
}

TEST_CASE("what one caller leaves pending does not return to another") {
  const auto program = [](const std::string& first_wait, const std::string& callee) {
    return "--:-:1:-:2 LDS R2, [RZ];\n--:-:-:-:5 CAL f;\n" + first_wait +
           ":-:-:-:1 MOV R3, R2;\n--:-:-:-:5 CAL f;\n--:-:-:-:1 MOV R4, R2;\n" + end + "f:\n" + callee +
           "\n--:-:-:-:5 RET;\n";
  };
  CHECK(errors(50, program("01", "--:-:-:-:1 NOP;")).empty());
  CHECK(errors(50, program("--", "01:-:-:-:1 NOP;")).empty());
  CHECK(errors(50, program("--", "--:-:-:-:1 NOP;")) == missing_wait);
  CHECK(errors(50, program("01", "--:-:-:-:1 MOV R5, R2;")) == missing_wait);
}

TEST_CASE("a load and a move under opposite guards do not meet") {
  const std::string load = "--:-:1:-:1 @P0 LDS R2, [RZ];\n";
  const std::string move = "--:-:-:-:1 @!P0 MOV R2, RZ;\n" + end;
  CHECK(errors(52, load + move).empty());
  const std::string flip = "--:-:-:Y:d PSETP.AND.AND P0, PT, !P0, PT, PT;\n";
  CHECK(certain_errors(52, load + flip + "--:-:-:-:1 @!P0 MOV R3, R2;\n" + end) == missing_wait);
  CHECK(is_only_doubted(52, load + flip + move));
}

TEST_CASE("a guard excludes the opposite of what it was computed from") {
  const std::string load = "--:-:-:Y:d PSETP.AND.AND P2, PT, P0, P1, PT;\n--:-:1:-:1 @P2 LDS R2, [RZ];\n";
  CHECK(errors(52, load + "--:-:-:-:1 @!P1 MOV R3, R2;\n" + end).empty());
  CHECK(errors(52, load + "--:-:-:-:1 @P1 MOV R3, R2;\n" + end) == missing_wait);
  CHECK(errors(52, load + "--:-:-:-:1 @!P0 MOV R3, R2;\n" + end).empty());
  const std::string set_again = "--:-:-:Y:d PSETP.AND.AND P2, PT, P0, PT, PT;\n";
  CHECK(errors(52, load + set_again + "--:-:-:-:1 @!P1 MOV R3, R2;\n" + end).empty());
}

TEST_CASE("a branch skips the loads whose guards imply the opposite of its own") {
  const auto program = [](const std::string& clear, const std::string& between) {
    return "--:-:-:-:2 " + clear + ";\n--:-:-:Y:d @P1 R2P PR, R9, 0x78;\n--:-:1:-:2 @P3 LDS R2, [RZ];\n" +
           between + "--:-:-:-:5 @!P1 BRA skip;\n01:-:-:-:5 EXIT;\nskip:\n--:-:-:-:1 MOV R2, RZ;\n" + end;
  };
  const auto is_quiet = [](const std::string& text) {
    return std::ranges::count(build_text(Arch{75}, text).codes(), "missing-wait") == 0;
  };
  CHECK(is_quiet(program("@!P1 R2P PR, RZ, 0x78", "")));
  CHECK(!is_quiet(program("@!P1 R2P PR, R8, 0x78", "")));
  CHECK(!is_quiet(program("@!P1 R2P PR, RZ, 0x70", "")));
  CHECK(!is_quiet(program("@!P1 R2P PR, RZ, 0x78", "--:-:-:Y:d ISETP.EQ.AND P1, PT, R8, RZ, PT;\n")));
}

TEST_CASE("before sm_70, a conversion with no barrier whose use is far away is only doubted") {
  const auto program = [](const std::string& scoreboard, int distance) {
    std::string text = "--:-:" + scoreboard + ":-:1 MUFU.RCP R2, R6;\n--:-:2:-:1 MUFU.RCP R4, R6;\n";
    for (int i = 0; i < distance; ++i) text += "--:-:-:-:1 MOV R5, RZ;\n";
    return text + "--:-:-:-:1 MOV R3, R2;\n" + end;
  };
  CHECK(is_only_doubted(52, program("-", 50)));
  CHECK(certain_errors(52, program("-", 20)) == missing_wait);
  CHECK(certain_errors(52, program("1", 50)) == missing_wait);
  CHECK(certain_errors(75, program("-", 50)) == missing_wait);
}

TEST_CASE("a BAR that blocks shows that earlier stores have read their sources") {
  const auto program = [](const std::string& bar, const std::string& guard) {
    return "--:-:-:-:1 STS [RZ], R2;\n--:-:-:-:6 " + bar + " 0x0;\n--:-:-:-:1 " + guard + " MOV R2, RZ;\n" +
           end;
  };
  CHECK(errors(50, program("BAR.SYNC", "")).empty());
  CHECK(errors(50, program("@P0 BAR.SYNC", "@P0")).empty());
  CHECK(errors(50, program("@P0 BAR.SYNC", "")) == missing_wait);
  CHECK(errors(86, program("BAR.SYNC", "")).empty());
  CHECK(errors(86, program("BAR.SYNC.DEFER_BLOCKING", "")) == missing_wait);
  CHECK(errors(90, program("BAR.SYNC", "")) == missing_wait);
}

TEST_CASE("bulk copies read uniform registers late, and tensor memory at once") {
  const std::string overwrite = "--:-:-:-:1 UMOV UR4, URZ;\n" + end;
  CHECK(errors(100, "--:-:-:Y:f UTMALDG.2D [UR4], [UR12];\n" + overwrite) == missing_wait);
  CHECK(errors(100, ".arch sm_100f\n--:-:1:Y:f LDTM.x4 R4, tmem[UR4];\n" + overwrite).empty());
}

TEST_CASE("a load that has passed a BAR and a branch is only doubted, whatever else is awaited") {
  const auto program = [](const std::string& load, const std::string& wait) {
    return load + "--:-:2:-:2 S2R R6, SR_TID.X;\n02:-:-:Y:f NOP;\n--:-:-:Y:f BAR.SYNC.DEFER_BLOCKING 0x0;\n" +
           wait + ":-:-:Y:f @P0 BRA next;\n01:-:-:-:5 EXIT;\nnext:\n--:-:-:-:1 MOV R2, R4;\n" + end;
  };
  CHECK(is_only_doubted(80, program("--:-:1:-:2 LDS R4, [R8];\n", "--")));
  CHECK(is_only_doubted(80, program("--:2:1:-:2 LDS R4, [R8];\n", "--")));
  CHECK(errors(80, program("--:-:1:-:2 LDS R4, [R8];\n", "01")).empty());
}

TEST_CASE("a double that is used very far on in its block is only doubted") {
  const auto program = [](int distance) {
    std::string text = "--:-:1:-:2 DADD R4, R6, R8;\n";
    for (int i = 1; i < distance; ++i) text += "--:-:-:-:1 MOV R10, RZ;\n";
    return text + "--:-:-:-:1 MOV R2, R4;\nnext:\n" + end;
  };
  CHECK(is_only_doubted(86, program(512)));
  CHECK(certain_errors(86, program(511)) == missing_wait);
}

TEST_CASE("a DMMA that has passed a BAR and a branch is only doubted") {
  const auto program = [](const std::string& between) {
    return "--:-:1:Y:f DMMA.8x8x4 R4, R8, R10, R4;\n" + between +
           "--:-:-:Y:f @P0 BRA next;\n01:-:-:-:5 EXIT;\nnext:\n--:-:-:-:1 MOV R2, R4;\n" + end;
  };
  CHECK(is_only_doubted(90, program("--:-:-:Y:f BAR.SYNC.DEFER_BLOCKING 0x0;\n")));
  CHECK(certain_errors(90, program("--:-:-:Y:f NOP;\n")) == missing_wait);
}

TEST_CASE("a wait for something issued after a comparison outlasts its latency") {
  const std::string compare = "--:-:-:-:1 ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n";
  const std::string read = "--:-:1:-:2 S2R R2, SR_TID.X;\n";
  const std::string use = "01:-:-:-:1 @P0 MOV R3, R2;\n" + end;
  CHECK(errors(50, compare + read + use).empty());
  CHECK(errors(50, read + compare + use) == Codes{"stall-too-short"});
  const std::string count =
      "--:-:6:-:1 LDG.E R2, [R4];\n--:-:6:-:2 LDG.E R6, [R4];\n--:-:-:-:3 DEPBAR.LE SB5, ";
  CHECK(errors(53, compare + count + "0x1;\n--:-:-:-:1 @P0 MOV R3, RZ;\n" + end).empty());
  CHECK(errors(53, compare + count + "0x2;\n--:-:-:-:1 @P0 MOV R3, RZ;\n" + end) == Codes{"stall-too-short"});
  CHECK(errors(52, compare + "--:-:1:-:f B2R.RESULT RZ, P2;\n--:-:-:-:1 @P0 MOV R3, RZ;\n" + end).empty());
}

TEST_CASE("a wait for a guarded load, a store's sources or a slow double also takes time") {
  const std::string compare = "--:-:-:-:1 ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n";
  const std::string use = "01:-:-:-:1 @P0 MOV R3, RZ;\n" + end;
  CHECK(errors(90, compare + "--:-:1:-:2 @P1 LDS R2, [R4];\n" + use).empty());
  CHECK(errors(50, compare + "--:-:1:-:2 DADD R4, R6, R8;\n" + use).empty());
  CHECK(errors(60, compare + "--:-:-:-:4 NOP;\n--:1:-:-:2 STS [R4], R5;\n" + use).empty());
  CHECK(errors(60, compare + "--:-:-:-:3 NOP;\n--:1:-:-:2 STS [R4], R5;\n" + use) ==
        Codes{"stall-too-short"});
}

TEST_CASE("a result under a guarded overwrite that waits for an earlier load is only doubted") {
  const auto program = [](const std::string& wait) {
    return "--:-:1:-:1 @P6 LDS R10, [R12];\n--:-:-:-:2 CS2R R8, SRZ;\n" + wait +
           ":-:-:Y:3 @P6 IMAD.WIDE R8, R11, 0x4, RZ;\n--:-:-:Y:5 IADD3 R4, RZ, R8, RZ;\n" + end;
  };
  CHECK(is_only_doubted(90, program("01"), "stall-too-short"));
  CHECK(certain_errors(90, program("--")) == Codes{"stall-too-short"});
}

TEST_CASE("before sm_70, a stall that leans on the wait for an earlier double is only doubted") {
  const auto program = [](const std::string& wait) {
    return "--:-:1:-:8 DADD R4, R6, R8;\n--:-:-:-:2 ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n" + wait +
           ":-:-:-:1 @P0 MOV R3, RZ;\n" + end;
  };
  CHECK(is_only_doubted(50, program("01"), "stall-too-short"));
  CHECK(certain_errors(50, program("--")) == Codes{"stall-too-short"});
}

TEST_CASE("a DMMA left pending around a loop is only doubted") {
  const std::string mma = "--:-:1:Y:f DMMA.8x8x4 R4, R8, R10, R4;\n--:-:-:Y:f NOP;\n";
  CHECK(is_only_doubted(90, "top:\n" + mma + "--:-:-:-:5 @P0 BRA top;\n" + end));
  CHECK(certain_errors(90, mma + mma + end) == missing_wait);
}

TEST_CASE("a barrier takes 2 cycles to set") {
  check_mends(90, "--:-:1:-:1 S2R R2, SR_TID.X;\n01:-:-:-:1 MOV R3, R2;\n" + end, "wait-too-soon");
  CHECK(errors(90, "--:-:1:-:1 S2R R2, SR_TID.X;\n01:-:-:-:1 NOP;\n01:-:-:-:1 MOV R3, R2;\n" + end).empty());
}

TEST_CASE("a store takes no write barrier") {
  for (const int sm : {50, 90})
    check_mends(sm, "--:-:1:-:2 STS [RZ], R2;\n01:-:-:-:1 MOV R2, RZ;\n" + end, "store-write-barrier");
}

TEST_CASE("waits are linked to their setters, and a wait with none is needless") {
  const std::string text =
      "--:-:1:-:1 S2R R2, SR_TID.X;\n--:-:1:-:2 S2R R3, SR_TID.Y;\n03:-:-:-:4 IADD3 R4, R2, R3, RZ;\n" + end;
  const Built built = build_text(Arch{90}, text);
  const std::vector<ScoreboardLink>& links = built.analysis().scoreboard_links();
  REQUIRE(links.size() == 2);
  CHECK(links[1].setter == 1);
  CHECK(links[1].waiter == 2);
  CHECK(built.codes() == Codes{"needless-wait"});
  CHECK(apply_fix({90}, text, "needless-wait").find("01:-:-:-:4 IADD3") != std::string::npos);
}

std::string copies(const std::string& wait, const std::string& address) {
  return "--:-:-:-:4 LDGSTS.E [R6], desc[UR4][R2.64];\n--:-:1:-:2 LDGDEPBAR;\n"
         "--:-:-:-:4 LDGSTS.E [R6+0x80], desc[UR4][R2.64];\n--:-:1:-:2 LDGDEPBAR;\n--:-:-:-:4 " +
         wait + ";\n--:-:-:-:1 LDS R4, [" + address + "];\n" + end;
}

TEST_CASE("a copy is awaited by its group") {
  CHECK(errors(90, copies("DEPBAR.LE SB0, 0x1", "R6")).empty());
  CHECK(errors(90, copies("DEPBAR.LE SB0, 0x1", "R7")).empty());
  check_mends(90, copies("DEPBAR.LE SB0, 0x1", "R6+0x80"), "copy-not-awaited");
  check_mends(90, copies("DEPBAR.LE SB0, 0x2", "R7"), "copy-not-awaited");
}

TEST_CASE("a copy whose wait a branch skips is only doubted") {
  for (const std::string loop : {"", "--:-:-:-:5 @P1 BRA top;\n--:-:-:-:1 NOP;\n"}) {
    const std::string wait = "top:\n--:-:-:-:4 DEPBAR.LE SB0, 0x0;\n" + loop;
    CHECK(is_only_doubted(90,
                          copies("NOP;\n--:-:-:-:5 @P0 BRA skip;\n" + wait + "skip:\n--:-:-:-:1 NOP", "R6"),
                          "copy-not-awaited"));
  }
}

TEST_CASE("a warpgroup MMA is fenced on both sides") {
  const std::string arrive = "--:-:-:Y:6 WARPGROUP.ARRIVE;\n";
  const std::string both =
      "--:-:-:-:4 HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0;\n"
      "--:-:-:-:4 HGMMA.64x8x16.F32 R28, gdesc[UR4], R28, gsb0;\n"
      "--:-:-:-:2 WARPGROUP.DEPBAR.LE gsb0, 0x1;\n";
  const std::string start = ".arch sm_90a\n--:-:-:Y:f MOV R25, RZ;\n";
  const std::string last = "--:-:-:-:2 WARPGROUP.DEPBAR.LE gsb0, 0x0;\n" + end;
  CHECK(errors(90, start + arrive + both + "--:-:-:-:1 MOV R2, R27;\n" + last).empty());
  check_mends(90, start + arrive + both + "--:-:-:-:1 MOV R2, R31;\n" + last, "warpgroup-hazard");
  check_mends(90, start + both + last, "warpgroup-hazard");
  check_mends(90, start + arrive + both + end, "buffer-in-use");
}

}  // namespace
}  // namespace warpsmith::test
