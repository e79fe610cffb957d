#include "core/analysis/banks.hpp"

#include <doctest/doctest.h>

#include "core/cost/cost.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using test::apply_fix;
using test::check_diagnostics;
using test::contains;

// As a device function, whose registers come from its caller, so that a test need not write them first.
std::string function(std::string_view body, std::string_view flags = ".reuse_flags written\n") {
  return std::string(flags) + ".kernel f\n.function\n" + std::string(body) + "\n--:-:-:-:5 EXIT;\n";
}

// The cycles of each instruction, in a long run of the same one.
double cycles_each(int sm, const std::string& opcode, const std::string& sources) {
  std::string body;
  for (int index = 0; index < 64; ++index) {
    body.append("--:-:-:-:1 " + opcode)
        .append(" R" + std::to_string(8 + index % 16 * 2))
        .append(", " + sources) += ";\n";
  }
  const test::Built built = test::build_text({sm}, function(body));
  const std::vector<InstructionCost>& timeline = cost_of(built.analysis()).timeline;
  return (timeline[56].issue - timeline[24].issue) / 32.0;
}

TEST_CASE("predicted cycles are those measured on Hopper") {
  CHECK(cycles_each(90, "FFMA", "R64, R65, RZ") == 1);
  CHECK(cycles_each(90, "FFMA", "R64, R64, R65") == 1);
  CHECK(cycles_each(90, "FFMA", "R64, R66, RZ") == 2);
  CHECK(cycles_each(90, "FFMA", "R64, R65, R66") == 2);
  CHECK(cycles_each(90, "FFMA", "R64, R66, R68") == 3);
  CHECK(cycles_each(90, "FFMA", "R64.reuse, R66, R68") == 2);
  CHECK(cycles_each(90, "FFMA", "R64, R66.reuse, R68") == 2);
  CHECK(cycles_each(90, "FFMA", "R64, R66, R68.reuse") == 2);
  CHECK(cycles_each(90, "FFMA", "R64, R65.reuse, R66") == 2);
  CHECK(cycles_each(90, "FFMA", "R64.reuse, R65, R66") == 1);
  CHECK(cycles_each(90, "IADD3", "R64, R65, R66") == 2);
  CHECK(cycles_each(90, "IADD3", "R64, R66, R68") == 3);
  CHECK(cycles_each(90, "IMAD.WIDE", "R64, R65, R68") == 4);
  CHECK(cycles_each(90, "IMAD.WIDE", "R64, R66, R68") == 5);
  CHECK(cycles_each(90, "DFMA", "R64, R66, R68") == 3);
  CHECK(cycles_each(90, "DFMA", "R64.reuse, R66, R68") == 2);
}

TEST_CASE("Maxwell has four banks, and two sources in one conflict") {
  check_diagnostics({50}, function(R"(
--:-:-:-:1  FFMA R0, R4, R5, R6;
--:-:-:-:1  FFMA R1, R5, R9, R6;
//                   ^^^^^^ warning: bank-conflict R5 and R9 are both in register bank 1 (number mod 4), which costs 1 extra cycle
--:-:-:-:1  FFMA R2, R4, R8, R12;
//^ warning: bank-conflict R4, R8 and R12 are all in register bank 0 (number mod 4), which costs 2 extra cycles
--:-:-:-:1  FFMA R3, R4, R4, RZ;
--:-:-:-:1  STS [R4], R8;)"));
}

TEST_CASE("from Volta to sm_80 only three sources conflict") {
  for (const int sm : {70, 75, 80}) {
    check_diagnostics({sm}, function(R"(
--:-:-:-:2  FFMA R0, R4, R6, R7;
--:-:-:-:2  FFMA R1, R4, R6, R8;
//^ warning: bank-conflict 1 extra cycle)"));
  }
}

TEST_CASE("on Hopper only what other registers would avoid is a conflict") {
  check_diagnostics({90}, function(R"(
--:-:-:-:1  FFMA R0, R4, R5, R6;
--:-:-:-:1  FMUL R1, R4, R6;
//^ warning: bank-conflict R4 and R6 are both in register bank 0
--:-:-:-:2  IADD3 R2, R4, R6, RZ;
--:-:-:-:2  IADD3 R3, R5, R7, R9;
//^ warning: bank-conflict bank 1)"));
}

TEST_CASE("among many conflicts, those that their stall covers are hints") {
  std::string body = "--:-:-:-:1 FMUL R1, R4, R6;\n//^ warning: bank-conflict";
  for (int count = 0; count < 8; ++count) body += "\n--:-:-:-:2 FMUL R0, R4, R6;\n//^ hint: bank-conflict";
  check_diagnostics({90}, function(body));
}

TEST_CASE("a reuse hit needs the same register in the same slot, with no label between") {
  check_diagnostics({90}, function(R"(
--:-:-:-:1  FMUL R0, R4.reuse, R5;
--:-:-:-:1  FMUL R1, R4.reuse, R6;
//                   ^^^^^^^^ hint: unused-reuse
--:-:-:-:1  FMUL R2, R6, R4;
//^ warning: bank-conflict
--:-:-:-:1  FMUL R3, R4.reuse, R5;
again:
--:-:-:-:1  FMUL R8, R4, R6;
//^ warning: bank-conflict
--:-:-:-:5  @P0 BRA again;)"));
}

TEST_CASE("the fix adds a flag") {
  const std::string fixed = apply_fix({90}, function(R"(
--:-:-:-:1  FMUL R0, R4, R5;
--:-:-:-:1  FMUL R1, R4, R6;)"),
                                      "bank-conflict");
  CHECK(contains(fixed, "FMUL R0, R4.reuse, R5;"));
  check_diagnostics({90}, fixed, Severity::hint);
}

TEST_CASE("the fix swaps factors, and adds a flag if they are written") {
  const std::string body = R"(
--:-:-:-:1  FFMA R0, R4, R5, R7;
--:-:-:-:1  FFMA R1, R8, R4, R7;)";
  for (const int sm : {50, 90}) {
    const std::string fixed = apply_fix({sm}, function(body, ""), "bank-conflict");
    CHECK(contains(fixed, "FFMA R1, R4, R8, R7;"));
    check_diagnostics({sm}, fixed);
  }
  const std::string fixed = apply_fix({50}, function(body), "bank-conflict");
  CHECK(contains(fixed, "FFMA R0, R4.reuse, R5, R7;"));
  CHECK(contains(fixed, "FFMA R1, R4, R8, R7;"));
}

TEST_CASE("no fix flags an overwritten register or swaps a subtraction") {
  CHECK_THROWS(
      apply_fix({90}, function("--:-:-:-:4 FMUL R4, R4, R5;\n--:-:-:-:1 FMUL R1, R4, R6;"), "bank-conflict"));
  CHECK_THROWS(apply_fix({50}, function("--:-:-:-:1 IADD R0, R4, R5;\n--:-:-:-:1 IADD R1, R8, -R4;"),
                         "bank-conflict"));
}

TEST_CASE("no fix swaps factors where that can change a bit of the result") {
  const auto swaps = [](const std::string& opcode) {
    const std::string text =
        function("--:-:-:-:1 " + opcode + " R0, R4, R6;\n--:-:-:-:1 " + opcode + " R2, R8, R4;", "");
    try {
      return contains(apply_fix({50}, text, "bank-conflict"), "R2, R4, R8;");
    } catch (const std::exception&) {
      return false;
    }
  };
  CHECK(swaps("FMUL"));
  CHECK_FALSE(swaps("FMUL.D2"));
  CHECK_FALSE(swaps("DMUL"));
}

TEST_CASE("reuse of an overwritten register is an error") {
  const std::string text = function(R"(
--:-:-:-:4  FADD R4, R4.reuse, 1;
//                   ^^^^^^^^ error: unsafe-reuse this instruction
--:-:-:-:1  FADD R0, R4, 1;
--:-:-:-:2  FADD R1, R6.reuse, 1;
//                   ^^^^^^^^ error: unsafe-reuse overwrites
--:-:-:-:5  MOV R6, 0x1;
--:-:-:-:1  FADD R2, R6, 1;)");
  check_diagnostics({90}, text);
  CHECK(contains(apply_fix({90}, text, "unsafe-reuse"), "FADD R4, R4, 1;"));
}

TEST_CASE("before sm_70 a flag does not outlast a load of its register") {
  const std::string flagged = "--:-:-:-:6 FMUL R0, R4.reuse, R5;\n";
  const std::string reader = "\n01:-:-:-:1 FMUL R1, R4, R5;";
  check_diagnostics({50}, function(flagged + "--:-:1:-:2 LDS R4, [R6];" + reader));
  check_diagnostics({50}, function(flagged + "//^ error: unsafe-reuse\n--:-:-:-:6 MOV R4, R6;" + reader));
}

TEST_CASE("yielding or branching empties the cache") {
  for (const std::string between : {"--:-:-:Y:4 NOP;", "--:-:-:-:5 @P0 EXIT;"}) {
    check_diagnostics({90}, function("--:-:-:-:1 FADD R0, R4.reuse, 1;\n//^ hint: unused-reuse\n" + between +
                                     "\n--:-:-:-:1 FMUL R1, R4, R6;\n//^ warning: bank-conflict"));
  }
}

TEST_CASE("on Hopper a read by the FP64 unit leaves the other units' cache alone") {
  check_diagnostics({90}, function(R"(
--:-:-:-:2  FMUL R0, R4.reuse, R5;
//^ error: unsafe-reuse
--:-:-:-:4  DMUL R8, R4, R6;
--:-:-:-:6  MOV R4, 0x1;
--:-:-:-:1  FMUL R1, R4, R5;)"));
}

TEST_CASE("a write after the last reuse is safe") {
  check_diagnostics({90}, function(R"(
--:-:-:-:1  FADD R0, R4.reuse, 1;
--:-:-:-:4  FADD R4, R4, 1;
--:-:-:-:1  FADD R1, R4, 1;)"),
                    Severity::hint);
}

}  // namespace
}  // namespace warpsmith
