#include <doctest/doctest.h>

#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using test::check_diagnostics;

TEST_CASE("pairs start at an even number and quads at a multiple of 4") {
  check_diagnostics({90}, R"(
.kernel f
.function
--:-:1:-:2  LDS.64 R3, [R0];
//                 ^^ error: misaligned-register R3 to R4
--:-:1:-:2  LDS.128 R10, [R0];
//                  ^^^ error: misaligned-register such as R8 or R12
--:-:1:-:2  LDS.128 R16, [R0];
--:-:-:-:2  DADD R20, R23, R26;
//                    ^^^ error: misaligned-register
--:-:-:-:2  ULDC.64 UR5, c[0x0][0x208];
//                  ^^^ error: misaligned-register UR4 or UR6
01:-:-:-:5  EXIT;
)");
}

TEST_CASE("plain sm_90 lacks the instructions of sm_90a") {
  const std::string line = "--:-:-:-:6  WARPGROUP.ARRIVE;\n";
  check_diagnostics({90},
                    line + "//^ error: needs-variant it exists on sm_90a\n" + line + "--:-:-:-:5  EXIT;");
  check_diagnostics({90, 'a'}, line + "--:-:-:-:5  EXIT;");
}

TEST_CASE("from sm_100 an instruction or a modifier may need the f or the a variant") {
  const auto message = [](Arch arch, const std::string& lines) {
    for (const Finding& finding : test::build_text(arch, lines + ";\nEXIT;\n").build.findings) {
      if (finding.diagnostic.code == "needs-variant") return finding.diagnostic.message;
    }
    return std::string();
  };
  const std::string load = "LDTM.x4 R4, tmem[UR4]";
  const std::string integers = "UTCIMMA gdesc[UR8], gdesc[UR10], tmem[UR6], tmem[UR4], idesc[UR5], UPT";
  CHECK(message({100}, load) == "sm_100 has no LDTM; it exists on sm_100f and sm_100a");
  CHECK(message({103, 'f'}, load).empty());
  CHECK(message({100, 'f'}, integers) == "sm_100f has no UTCIMMA; it exists on sm_100a");
  CHECK(message({100}, load + ";\n" + integers) == "sm_100 has no UTCIMMA; it exists on sm_100a");
  CHECK(message({100, 'a'}, load + ";\n" + integers).empty());
  CHECK(message({120}, "QMMA.16832.F32.E4M3.E4M3 R8, R4, R2, R8").empty());
  CHECK(message({120}, "QMMA.16832.F32.E2M1.E4M3 R8, R4, R2, R8") ==
        "sm_120 has no QMMA.E2M1; it exists on sm_120f and sm_120a");
}

TEST_CASE("from sm_70 the hardware keeps two registers") {
  check_diagnostics({90}, R"(
--:-:-:-:2  MOV R252, RZ;
--:-:-:-:2  MOV R253, RZ;
//              ^^^^ error: too-many-registers needs 256
--:-:-:-:5  EXIT;
)");
  check_diagnostics({50}, "--:-:-:-:1 MOV R254, RZ;\n--:-:-:-:5 EXIT;\n");
  check_diagnostics({50}, R"(
.kernel k
.registers 8
--:-:-:-:1  MOV R7, RZ;
--:-:-:-:1  MOV R8, RZ;
//              ^^ error: too-many-registers
--:-:-:-:5  EXIT;
)");
}

TEST_CASE("each region has the registers that its USETMAXREG leaves it") {
  check_diagnostics({90, 'a'}, R"(
.kernel k
.registers 168
            S2R R0, SR_TID.X;
            ISETP.GE.AND P0, PT, R0, 0x80, PT;
            @P0 BRA grow;
            USETMAXREG.DEALLOC.CTAPOOL 0x28;
            MOV R37, RZ;
            MOV R100, RZ;
//              ^^^^ error: too-many-registers USETMAXREG leaves it 40
            EXIT;
grow:
            USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0xe8;
            MOV R229, RZ;
            MOV R230, RZ;
//              ^^^^ error: too-many-registers 232
            EXIT;
)");
}

TEST_CASE("a read that no write reaches is reported once") {
  check_diagnostics({90}, R"(
            MOV R2, RZ;
            FADD R0, R5, R2;
//                   ^^ warning: uninitialized-read R5
            FADD R0, R5, R2;
            DADD R6, R2, RZ;
//                   ^^ warning: uninitialized-read R3, part of R2 to R3
            @P3 EXIT;
//          ^^^ warning: uninitialized-read P3
            EXIT;
)");
}

TEST_CASE("a register may be filled a bit at a time") {
  check_diagnostics({90}, R"(
            LOP3.LUT R8, R8, 0xfffffffd, RZ, 0xc0, !PT;
            LOP3.LUT R9, R9, 0xff, RZ, 0xc0, !PT;
//                       ^^ warning: uninitialized-read R9
            LOP3.LUT R8, R10, 0xfffffffd, RZ, 0xc0, !PT;
//                       ^^^ warning: uninitialized-read R10
            EXIT;
)");
}

TEST_CASE("a name is written for the blocks below its write, and not for those beside it") {
  const auto warnings = [](const std::string& body) {
    return test::build_text(Arch{90},
                            "<REGISTER_MAPPING>\nauto ~ v\n</REGISTER_MAPPING>\n"
                            "ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n" +
                                body + "STS [RZ], v;\nEXIT;\n")
        .codes(Severity::warning);
  };
  CHECK(warnings("MOV v, 1;\n@P0 EXIT;\n").empty());
  CHECK(warnings("@P0 BRA on;\nMOV v, 1;\non:\n").empty());
  CHECK(warnings("@P0 BRA on;\nMOV v, 1;\nEXIT;\non:\n") == std::vector<std::string>{"uninitialized-read"});
}

TEST_CASE("a write on some path, even round a loop, is enough") {
  check_diagnostics({90}, R"(
            S2R R0, SR_TID.X;
            ISETP.EQ.AND P0, PT, R0, RZ, PT;
again:
            @P0 FADD R2, R1, 1;
            MOV R1, RZ;
            @P0 BRA again;
            FADD R3, R2, 1;
            EXIT;
)");
}

TEST_CASE("a guarded exit does not end a kernel") {
  const std::string text = R"(
--:-:-:Y:d  ISETP.EQ.AND P0, PT, RZ, RZ, PT;
--:-:-:-:5  @P0 EXIT;
//^ error: runs-off-end
)";
  for (const int sm : {50, 90}) {
    check_diagnostics({sm}, text);
    CHECK(
        test::build_text({sm}, test::apply_fix({sm}, text, "runs-off-end")).codes(Severity::warning).empty());
  }
}

TEST_CASE("falling into the closing self-branch runs off the end") {
  check_diagnostics({90}, R"(.kernel k
--:-:-:-:1  MOV R0, RZ;
//^ error: runs-off-end
end:
--:-:-:Y:0  BRA end;
)");
  check_diagnostics({90}, "--:-:-:-:5 EXIT;\nend:\n--:-:-:Y:0 BRA end;\n");
  check_diagnostics({90}, "--:-:-:-:5 BPT.TRAP 0x1;\nend:\n--:-:-:Y:0 BRA end;\n");
}

TEST_CASE("constants end with the parameters") {
  check_diagnostics({50}, R"(
.kernel k
.param data 8
            MOV R0, c[0x0][0x144];
            MOV R1, c[0x0][0x148];
//                  ^^^^^^^^^^^^^ error: constant-past-parameters from 0x140 up to 0x148
            MOV R2, c[0x0][0x20];
            LDC R3, c[0x0][R0+0x148];
            EXIT;
)");
}

TEST_CASE("shared memory that is not declared gets one note") {
  const std::string body = "LDS R0, [0x400];\nSTS [0x404], R0;\nEXIT;\n";
  const auto notes = [&](const std::string& header) {
    return std::ranges::count(test::build_text({90}, header + body).codes(), "dynamic-shared-memory");
  };
  CHECK(notes(".kernel k\n") == 1);
  CHECK(notes(".kernel k\n.shared 8\n") == 0);
}

TEST_CASE("a raw word may have written anything") {
  check_diagnostics({90}, R"(
--:-:-:-:5  .inst 0x7fff;
//^ warning: unknown-effects
--:-:-:-:1  FADD R0, R1, 1;
--:-:-:-:5  EXIT;
)");
}

}  // namespace
}  // namespace warpsmith
