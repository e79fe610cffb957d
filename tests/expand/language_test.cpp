// Whole sources: named registers, maxas's spellings, and the defects of maxas that lie in reading a source.
#include <doctest/doctest.h>

#include "core/codec/codec.hpp"
#include "core/cubin/cubin.hpp"
#include "core/program/print.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

// What the bits of the source say, one instruction after another; or the codes of its errors.
std::string meaning(const std::string& text, int sm = 50) {
  const Built built =
      build_text(text + "\n", {.purpose = Purpose::expand, .arch = Arch{sm}, .automatic_reuse = false});
  std::string out;
  for (const std::string& code : built.codes(Severity::error)) out += "error " + code + ";";
  if (!out.empty()) return out;
  for (const auto& piece : built.build.kernels) {
    for (const Instruction& instruction : piece->kernel.instructions) {
      out += to_string(decode(piece->kernel.arch, final_word(instruction), instruction.offset)) + ";";
    }
  }
  return out;
}

std::string line_meaning(const std::string& line, int sm = 50) { return meaning("--:-:-:-:1 " + line, sm); }
bool is_refused(const std::string& line) { return line_meaning(line).starts_with("error"); }

std::string registers(const std::string& lines) {
  return "<REGISTER_MAPPING>\n" + lines + "\n</REGISTER_MAPPING>\n";
}

}  // namespace

TEST_CASE("names take decorations, and may look like registers, spaces or modifiers") {
  CHECK(meaning(registers("4-9 : c, X, p1, r0, inf, a\n10-11 : ptr<0-1>") + R"(
--:-:-:-:1 IADD.X X.CC, -c.reuse, c[0x0][0x8];
--:-:-:-:1 @P1 SEL p1, r0, R0, P1;
--:-:-:-:1 FADD a, |a|, -inf;
--:-:-:-:1 XMAD a, a.H1.reuse, c, X;
--:-:1:-:1 LDG.E a, [ptr + -4x<2>];)") ==
        "IADD.X R5.CC, -R4.reuse, c[0x0][0x8];@P1 SEL R6, R7, R0, P1;FADD R9, |R9|, -R8;"
        "XMAD R9, R9.H1.reuse, R4, R5;LDG.E R9, [R10+-0x8];");
}

TEST_CASE("each kernel has its own names, and those before the first kernel") {
  CHECK(meaning(registers("1 = a") + ".kernel x\n" + registers("2 = b") +
                    "MOV a, b;\n.kernel y\nMOV a, b;\n" + registers("3 = b") + ".kernel z\nMOV a, a;",
                90) == "MOV R1, R2;MOV R1, R3;MOV R1, R1;");
  CHECK(meaning(".kernel x\n" + registers("2 = b") + "MOV b, b;\n.kernel y\nMOV b, RZ;", 90)
            .starts_with("error"));
}

TEST_CASE("names with no numbers work on every architecture") {
  for (const Arch arch : all_archs()) {
    CAPTURE(arch.sm);
    const Built built =
        build_text(arch, ".kernel k\n.shared 64\n" + registers("auto ~ a\nauto : v<0-3>") +
                             "MOV a, RZ;\nLDS.128 v, [a];\nFADD v1, v0, v3;\nSTS [a], v1;\nEXIT;\n");
    CHECK(built.codes(Severity::error).empty());
    const auto number = [&](size_t index, size_t operand) {
      return built.kernel().instructions.at(index).operands[operand].terms[0].reg.number;
    };
    CHECK(number(1, 0) % 4 == 0);
    CHECK(number(2, 2) == number(1, 0) + 3);
    CHECK(number(0, 0) / 4 != number(1, 0) / 4);
  }
}

TEST_CASE("maxas's spellings") {
  for (const auto& [theirs, ours] : std::vector<std::pair<std::string, std::string>>{
           {"FFMA.FTZ.RN R0, R1, 2, R2;", "FFMA.FTZ R0, R1, 2, R2;"},
           {"F2I.S32.F32.ROUND R0, R1;", "F2I.S32.F32 R0, R1;"},
           {"F2F.F32.F16 R0, R1.H0;", "F2F.F32.F16 R0, R1;"},
           {"LDS.32 R0, [R1 + 0];", "LDS R0, [R1];"},
           {"LDS.U R0, [R1-16];", "LDS.U.32 R0, [R1+-0x10];"},
           {"STS [0], R0;", "STS [RZ], R0;"},
           {"LDG.E.CS R0, [R2];", "LDG.E.CI R0, [R2];"},
           {"STG.E.CI.64 [R2], R0;", "STG.E.CS.64 [R2], R0;"},
           {"LD.E R0, [R2], PT;", "LD.E R0, [R2];"},
           {"LOP.AND.NZ PT, R0, R1, ~7;", "LOP.AND.NZ R0, R1, 0x7.INV;"},
           {"LOP.OR R0, R1, R2.INV;", "LOP.OR R0, R1, ~R2;"},
           {"LOP32I.AND R0, R1, -16;", "LOP32I.AND R0, R1, 0xfffffff0;"},
           {"IADD R0, R1, 4.NEG;", "IADD R0, R1, 0x4.NEG;"},
           {"IADD3 R0, R1, -1, R2;", "IADD3 R0, R1, 0xfffff, R2;"},
           {"LEA.HI.X R0, R1, c[0x0][0x144], RZ, 0;", "LEA.HI.X R0, R1, c[0x0][0x144], RZ;"},
           {"MOV32I R0, 1;", "MOV32I R0, 0x1;"},
           {"MOV32I R0, 1.0;", "MOV32I R0, 0x3f800000;"},
           {"FMUL32I R0, R1, 0x40000000;", "FMUL32I R0, R1, 2;"},
           {"XMAD.S16 R0, R1.H0, R2, R3;", "XMAD.S16.U16 R0, R1, R2, R3;"},
           {"XMAD.U16.U16.PSL R0, R1, R2, R3;", "XMAD.PSL R0, R1, R2, R3;"},
           {"ATOM.E.CAS R0, [R2], R4;", "ATOM.E.CAS R0, [R2], R4, R5;"},
           {"STS.U.64 [R2], R4;", "STS.64 [R2], R4;"},
           {"LDS.CI.128 R4, [R2];", "LDS.128 R4, [R2];"},
           {"VADD.U8.U8.ACC R0, R1.B0, R2.B1, R3;", "VADD.U8.U8.ACC R0, R1, R2.B1, R3;"}}) {
    CHECK(line_meaning(theirs) == ours);
  }
  CHECK(line_meaning("RED.E.ADD.F16x2.FTZ.RN [R2], R5;", 61) == "RED.E.ADD.F16x2.RN [R2], R5;");
  CHECK(line_meaning("RED.E.ADD.F16x2.FTZ.RN [R2], R5;") == "RED.E.ADD.U128 [R2], R5;");
  CHECK(line_meaning("MOV R0, -2.0;", 90) == "MOV R0, 0xc0000000;");
}

TEST_CASE("maxas defect: no instruction is lost on a line that it shares") {
  for (const char* line : {"--:-:-:-:1 NOP; --:-:-:-:5 EXIT;", "--:-:-:-:1 NOP;\nend: --:-:-:-:5 EXIT;"}) {
    const std::string result = meaning(line);
    CAPTURE(result);
    CHECK((result == "NOP;EXIT;" || result.starts_with("error")));
  }
  CHECK(meaning("a:\nNOP;\na:\nBRA a;") == "error duplicate-label;");
}

TEST_CASE("maxas defect: integers are neither wrapped nor cut") {
  CHECK(is_refused("IADD R0, R1, -0x80001;"));
  CHECK(is_refused("IADD3 R0, R1, 524288, R2;"));
  CHECK(is_refused("LDS R0, [R1 + -0x800001];"));
  CHECK(is_refused("ISCADD R0, R1, R2, -4;"));
  CHECK(line_meaning("IADD R0, R1, -0;") == "IADD R0, R1, 0x0;");
  CHECK(line_meaning("IADD R0, R1, 0X1F;") == "IADD R0, R1, 0x1f;");
  CHECK(is_refused("XMAD R0, R1, 0x10000, R2;"));
  CHECK(is_refused("XMAD R0, R1, -4, R2;"));
  CHECK(is_refused("XMAD.S16.U16 R0, R1, -4, R2;"));
  CHECK(line_meaning("XMAD.U16.S16 R0, R1, -4, R2;") == "XMAD.U16.S16 R0, R1, -0x4, R2;");
  CHECK(is_refused("MOV R0, c[0x0][0x141];"));
}

TEST_CASE("maxas defect: floats are not truncated, and keep their sign") {
  CHECK(line_meaning("FMUL R0, R1, 0.1;") == "FMUL32I R0, R1, 0.10000000149011611938;");
  CHECK(is_refused("FFMA R0, R1, 0.1, R2;"));
  CHECK(line_meaning("MOV32I R0, -INF;") == "MOV32I R0, 0xff800000;");
  CHECK(line_meaning("FADD32I R0, R1, -inf;").starts_with("FADD32I R0, R1, -INF"));
  CHECK(is_refused("FADD32I R0, R1, -0x40000000;"));
}

TEST_CASE("maxas defect: every instruction and modifier is encoded or refused") {
  for (const std::string line : {"IMAD R0, R1, R2, R3;", "IMUL.U32.U32.HI R0, R1, R2;",
                                 "LOP32I.PASS_B R0, R1, 0x5;", "FCHK.DIVIDE P1, R0, R1;"}) {
    CHECK(line_meaning(line) == line);
  }
  CHECK(is_refused("TEX nonsense;"));
  CHECK(is_refused("S2R R0, SR_TID.W;"));
  CHECK(line_meaning("FFMA R0, -R1, R2, R3;") == "FFMA R0, R1, -R2, R3;");
  CHECK(line_meaning("FMUL R0, -R1, 2;") == "FMUL R0, R1, -2;");
}

TEST_CASE("maxas defect: a vector has consecutive numbers to its end") {
  const std::string load = "--:-:1:-:1 LDS.128 v0, [RZ];";
  CHECK(meaning(registers("0,1,2,7 : v<0-3>") + load) == "error not-a-vector;");
  CHECK(contains(meaning(registers("0-3 ~ v<0-3>") + load), "error"));
  CHECK(meaning(registers("4-7 : v<0-3>") + load) == "LDS.128 R4, [RZ];");
}

TEST_CASE("maxas defect: counts include upper registers and barriers in hex") {
  for (const char* line : {"LDS.128 R20, [RZ];", "DADD R22, RZ, RZ;"}) {
    const std::string bytes = assemble_text(std::string(".arch sm_50\n.kernel k\n.shared 16\n") + line +
                                            "\nBAR.SYNC 0x3;\nEXIT;\n");
    const Cubin cubin(bytes);
    CHECK(cubin.kernels()[0].registers == 24);
    CHECK(cubin.kernels()[0].barriers == 4);
  }
}
