#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/codec/accesses.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "tests/support/sources.hpp"

using namespace warpsmith;

namespace {

Instruction encoded(int sm, const std::string& line) {
  return test::parse_kernel({sm}, line + ";\n").instructions.at(0);
}

std::string reprinted(int sm, const std::string& line) {
  return std::string(trim(to_string(decode({sm}, encoded(sm, line).word, 0))));
}

// "R4:2 > R0" reads R4 and R5, and writes R0.
std::string roles(int sm, const std::string& line) {
  std::string text;
  bool writing = false;
  for (const Access& access : accesses(encoded(sm, line))) {
    if (access.write && !writing) text += "> ";
    writing = access.write;
    text += access.first.name() + (access.count > 1 ? ":" + std::to_string(access.count) : "") + " ";
  }
  return std::string(trim(text));
}

void check_refused(int sm, const std::string& line, const std::string& expected) {
  const std::string report = test::build_text(Arch{sm}, line + ";\nEXIT;\n").report();
  INFO(report);
  CHECK(report.find(expected) != std::string::npos);
}

}  // namespace

TEST_CASE("text encodes to the words that ptxas made") {
  CHECK(to_hex(encoded(50, "MOV32I R0, 0x7").word) == "10000000077f000");
  CHECK(to_hex(encoded(50, "STG.E [R2+0x8], R7").word) == "eedc200000870207");
  CHECK(to_hex(encoded(90, "LDG.E R0, desc[UR4][R2.64]").word) == "c1e19000000000402007981");
  // nvdisasm shows neither the unused carries of IADD3 nor, on sm_80, the descriptor.
  CHECK(to_hex(encoded(80, "IADD3 R0, R1, 0x1, RZ").word) == "7ffe0ff0000000101007810");
  CHECK(to_hex(encoded(80, "LDG.E R0, [R2.64]; .desc UR4 //").word) == "c1e19000000000402007981");
  CHECK(to_hex(encoded(80, "LDG.E R5, desc[UR6][R4.64]").word) == "200c1e19000000000604057981");
}

TEST_CASE("unprinted bits are those of ptxas, also in rare forms") {
  const auto high_bits = [](int sm, const std::string& text) { return high_half(encoded(sm, text).word); };
  CHECK(high_bits(86, "HFMA2 R9, R4, c[0x0][0x168], R9") == 0x9);
  CHECK(high_bits(86, "HFMA2 R9, R0, R9, 2.125, 2.125") == 0x9);
  CHECK(
      high_bits(103, "UTCQMMA tmem[UR7], gdesc[UR12], tmem[UR6], tmem[UR10], idesc[UR11], tmem[UR8], UP0") ==
      0x8000306);
}

TEST_CASE("mixes that no sample had are encoded") {
  for (const char* line :
       {"SHF.L.W.U32.HI R3, R4, 0x7, R4", "LDG.E.EL.LTC128B.64.STRONG.GPU R2, desc[UR6][R4.64+-0x10]",
        "@!P3 IADD3.X R5, P1, ~R6, 0x5, R7, P2, !PT"}) {
    for (const int sm : {80, 90}) CHECK(reprinted(sm, line) == line);
  }
}

TEST_CASE("each kind of operand is there, also where most values of the modifiers are illegal") {
  for (const char* line :
       {"HMUL2 R2, R2.H0_H0, 0.5, 0.5", "POPC R22, 0xcf1ea6cc", "F2F.F64.F32.RM R156, UR31"})
    CHECK(reprinted(75, line) == line);
  for (const char* line : {"I2FP.F32.U32.RZ R9, 0x20", "FRND.FTZ R79, c[0x1d][0x5390]"})
    CHECK(reprinted(90, line) == line);
}

TEST_CASE("a signalling NaN keeps its name and its bits") {
  const Word word = encoded(90, "DADD R0, R2, 0x7ff20123").word;
  Instruction instruction = decode({90}, word, 0);
  keep_hidden_bits({90}, instruction);
  CHECK(to_string(instruction) == "DADD R0, R2, +SNAN ");
  REQUIRE(!encode({90}, instruction));
  CHECK(to_hex(instruction.word) == to_hex(word));
}

TEST_CASE("a missing descriptor is reported however often the line is encoded") {
  Instruction instruction = encoded(70, "LDG.E.SYS R0, [R2]");
  instruction.modifiers.erase(1);
  instruction.operands[1].terms[0].suffix = Symbol("64");
  for (int round = 0; round < 2; ++round)
    CHECK(encode({86}, instruction).value_or(EncodeError()).code == "hidden-bits");
}

TEST_CASE("a form does not encode what another would decode differently") {
  CHECK(reprinted(100, "UF2FP.MERGE_C UR11, UR0, UR10.H1") == "UF2FP.MERGE_C UR11, UR0, UR10.H1");
  const std::string no_predicate = "HFMA2.BF16_V2.FMZ.RELU R150, R186.H0_H0, 2, -235520, -|R131|";
  CHECK(reprinted(90, no_predicate) == no_predicate);
}

TEST_CASE("a guard survives in every form, also where one has its bits fixed") {
  for (const Arch arch : all_archs()) {
    if (arch.inline_control()) continue;
    for (int guard = 0; guard < 7; ++guard) {
      for (int predicate = 0; predicate < 7; ++predicate) {
        const std::string text = fmt::format("@P{} LD.E.64 R22, [R22], P{}", guard, predicate);
        CHECK(reprinted(arch.sm, text) == text);
      }
    }
  }
}

TEST_CASE("bits in the place of reuse flags do not hide an instruction") {
  Instruction instruction = decode({120}, parse_hex("14000000000000000000d7c00000791a").value(), 0);
  keep_hidden_bits({120}, instruction);
  CHECK(instruction.mnemonic == "DEPBAR");
  CHECK(to_hex(instruction.hidden_bits.value_or(0)) == "14000000000000000000000000000000");
}

TEST_CASE("other spellings of one meaning are accepted") {
  CHECK(reprinted(90, "ffma.sat.ftz r0, r1, 2, r3") == "FFMA.FTZ.SAT R0, R1, 2, R3");
  CHECK(reprinted(90, "FADD R0, R1, 0x3fc00000") == "FADD R0, R1, 1.5");
  CHECK(reprinted(90, "FADD R0, R1, 0.1") == "FADD R0, R1, 0.10000000149011611938");
  CHECK(reprinted(120, "MOV.64 R0, -1") == "MOV.64 R0, 0xffffffffffffffff");
  CHECK(reprinted(90, "MOV R0, -1") == "MOV R0, 0xffffffff");
  CHECK(reprinted(90, "IADD3 R0, R1, 0xffffffff, RZ") == "IADD3 R0, R1, -0x1, RZ");
  CHECK(reprinted(90, "LDS R0, [R2+0x0]") == "LDS R0, [R2]");
  CHECK(reprinted(90, "IMAD R0, R1, 4, RZ") == "IMAD.SHL R0, R1, 0x4, RZ");
  CHECK(reprinted(90, "IMAD.SHL R0, R1, 3, RZ") == "IMAD R0, R1, 0x3, RZ");
  CHECK(reprinted(50, "MOV R0, c[0x3][0x8000]") == "MOV R0, c[0x3][-0x8000]");
}

TEST_CASE("a refusal says what would fit") {
  check_refused(50, "IADD R0, R1, 0x80000", "an integer from -0x80000 to 0x7ffff");
  check_refused(50, "MOV R0, c[0x0][0x22]", "in steps of 4");
  check_refused(50, "FFMA R0, R1, 0.1, R2", "the top 20 bits of a float");
  check_refused(90, "FADD R0, R1, 1e40", "in the range of a float");
  check_refused(90, "UMOV UR63, 0x1", "UR0 to UR62 or URZ");
  check_refused(90, "S2R R0, SR_TID.W", "did you mean SR_TID.");
  check_refused(90, "I2I.S32.U8.SAT R0, R1", "[unknown-modifier]");
  check_refused(90, "FADD R0, R1", "does not take 2 operands");
  check_refused(90, "FADD R0, ~R1, R2", "cannot take '~'");
  check_refused(90, "@P0 UMOV UR4, 0x1", "UP0 to UP6");
  check_refused(90, "FADD R0, R1, +QNAN", "[hidden-bits]");
  check_refused(86, "LDG.E R0, [R2.64]", "needs its descriptor register");
  check_refused(86, "LDGSTS.E.64 [R1], [R2.64]", "needs its descriptor register");
  check_refused(86, "HGMMA R0", "it exists on sm_90a");
  check_refused(90, "XMAD R0, R1, R2, R3", "it exists on sm_50 to sm_62");
}

TEST_CASE("operands have their roles and widths") {
  CHECK(roles(90, "@P1 LDG.E.128 R8, desc[UR4][R2.64]") == "P1 UR4:2 R2:2 > R8:4");
  CHECK(roles(90, "DFMA R0, R2, R4, R6") == "R2:2 R4:2 R6:2 > R0:2");
  CHECK(roles(90, "IMAD.WIDE R0, R2, R3, RZ") == "R2 R3 > R0:2");
  CHECK(roles(90, "LDGSTS.E.128 [R1], desc[UR4][R2.64], P0") == "R1 UR4:2 R2:2 P0");
  CHECK(roles(90, "HGMMA.64x128x16.F32 R24, gdesc[UR4], R24") == "UR4:4 R24:64 > R24:64");
  CHECK(roles(80, "HMMA.16816.F32 R0, R4, R8, R12") == "R4:4 R8:2 R12:4 > R0:4");
  CHECK(roles(100, "LDCU.64 UR4, c[0x0][0x358]") == "> UR4:2");
  CHECK(roles(75, "TLD.SCR.LZ RZ, R55, R57, 0x0, 0xa6, 1D, 0x1") == "R57 > R55");
  CHECK(roles(100, "LDG.E.ENL2.256 R10, R8, desc[UR14][R2.64], 0x33") == "UR14:2 R2:2 > R10:2 R8:2");
  CHECK(roles(100, "LDG.E.ENL2.256 R12, R8, desc[UR14][R2.64], 0x1f") == "UR14:2 R2:2 > R12 R8:4");
  CHECK(roles(50, "ATOM.E.CAS R0, [R2], R4, R5") == "R2:2 R4 R5 > R0");
  CHECK(roles(50, "IADD.X R0.CC, R1, R2") == "R1 R2 CC > R0 CC");
  CHECK(roles(50, "R2P PR, R1, 0x5") == "R1 > P0 P2");
}

TEST_CASE("the catalog offers what may come next") {
  const std::vector<std::string_view> next = next_modifiers({90}, encoded(90, "FFMA.RZ R0, R1, R2, R3"));
  CHECK(next == std::vector<std::string_view>{"SAT"});
  CHECK(next_modifiers({90}, read_opcode({90}, "hgmma.64X128X16")) ==
        std::vector<std::string_view>{"F16", "F32"});
  CHECK(archs_with("UTCHMMA").front() == Arch{100});
}

TEST_CASE("a global access without its descriptor is told which to write") {
  check_refused(
      90, "LDG.E R4, [R2.64]",
      "`desc[UR4]` is missing: on sm_90 write `desc[UR4][R2.64]`, after `ULDC.64 UR4, c[0x0][0x208]`");
  check_refused(120, "STG.E.128 [R2.64+0x10], R4",
                "`desc[UR4][R2.64+0x10]`, after `LDCU.64 UR4, c[0x0][0x358]`");
  check_refused(90, "LDS R4, [R2.64]", "cannot take '.64'");
}

TEST_CASE("sm_75's opcode 0x23e, which nvdisasm does not print, is F2FP") {
  const Word word = parse_hex("ff000000bcbdbc723e").value();  // from cuBLASLt
  CHECK(std::string(trim(to_string(decode({75}, word, 0)))) == "F2FP.PACK_AB R188, R189, R188");
  CHECK(encoded(75, "F2FP.PACK_AB R188, R189, R188").word == word);
  CHECK(roles(75, "F2FP.PACK_AB R0, R2, R1") == "R2 R1 > R0");
  // No compiled word tells what its other bits mean.
  CHECK(decode({75}, word | bit(76), 0).form == nullptr);
  CHECK(decode({70}, word, 0).form == nullptr);
  check_refused(70, "F2FP.PACK_AB R0, R2, R1", "sm_70 has no F2FP");
  test::check_diagnostics({75}, R"(
--:-:-:-:1  F2FP.PACK_AB R0, RZ, RZ;
--:-:-:-:6  IADD3 R3, R0, 0x1, RZ;
//^ error: stall-too-short
--:-:-:-:5  EXIT;
)");
}
