// What the tables know beyond what nvdisasm's plainest words and its life ranges show.
#include <doctest/doctest.h>

#include <utility>

#include "core/codec/accesses.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

// "R4x2 -> R6x2": the reads, then the writes.
std::string roles(Arch arch, const std::string& line) {
  std::string text;
  bool writing = false;
  for (const Access& access : accesses(parse_kernel(arch, line + ";").instructions.at(0))) {
    if (access.write && !std::exchange(writing, true)) text += " ->";
    text += " " + access.first.name() + (access.count > 1 ? "x" + std::to_string(access.count) : "");
  }
  return text.substr(1);
}

}  // namespace

TEST_CASE("RZ stands beside a uniform register as .U32, and not as .64") {
  for (const Arch arch : {Arch{90}, Arch{100}, Arch{120}}) {
    for (const std::string address :
         {"[RZ.U32+UR28]", "[RZ.U32+UR28+0x10]", "[RZ.64+UR28]", "[RZ.64+UR28+0x10]"}) {
      for (const std::string& line :
           {"STG.E.STRONG.GPU " + address + ", R3", "LDG.E R3, " + address, "ST.E " + address + ", R3",
            "LD.E R3, " + address, "REDG.E.ADD.STRONG.GPU " + address + ", R3",
            "ATOMG.E.ADD.STRONG.GPU PT, R2, " + address + ", R3",
            "ATOM.E.ADD.STRONG.GPU PT, R2, " + address + ", R3"}) {
        if (address.starts_with("[RZ.64")) {
          CHECK_THROWS_MESSAGE(parse_kernel(arch, line + ";"), line);
        } else {
          CHECK(to_string(decode(arch, parse_kernel(arch, line + ";").instructions.at(0).word, 0)) == line);
        }
      }
    }
  }
}

TEST_CASE("an offset of 0 may be left out under any modifiers") {
  const auto word = [](Arch arch, const std::string& line) {
    return parse_kernel(arch, line).instructions.at(0).word;
  };
  CHECK(word({90}, "LD.E.LTC256B R0, [R2.64+UR4];") == word({90}, "LD.E.LTC256B R0, [R2.64+UR4+0x0];"));
  CHECK(word({100}, "ATOM.E.MIN PT, R2, [R6.64+UR8], R4;") ==
        word({100}, "ATOM.E.MIN PT, R2, [R6.64+UR8+0x0], R4;"));
}

TEST_CASE("a texture fetch on Blackwell has the registers that compiled code gives it") {
  for (const Arch arch : {Arch{100}, Arch{120}}) {
    CHECK(roles(arch, "TEX.LL R6, R4, R8, R0, UR4, 2D") == "R8x2 R0 UR4x2 -> R6x2 R4x2");
    CHECK(roles(arch, "TEX.LL R7, R4, R8, R0, UR4, 2D, 0xe") == "R8x2 R0 UR4x2 -> R7 R4x2");
    CHECK(roles(arch, "TEX.F16.RN.LL R7, R4, R8, R0, UR4, 2D") == "R8x2 R0 UR4x2 -> R7 R4");
    CHECK(roles(arch, "TEX.LL.AOFFI.DC R2, R0, R4, R8, UR4, ARRAY_2D") == "R4x3 R8x3 UR4x2 -> R2x2 R0x2");
    CHECK(roles(arch, "TLD.LZ.AOFFI.MS R2, R0, R6, R4, UR4, 2D").starts_with("R6x2 R4x2"));
    CHECK(roles(arch, "TLD4.G R6, R4, R8, UR4, 2D").ends_with("R6x2 R4x2"));
    CHECK(roles(arch, "TXD R6, R4, R8, R12, UR4, 2D").ends_with("R6x2 R4x2"));
  }
}

TEST_CASE("with A in registers, a warpgroup MMA reads only B's descriptor") {
  const Arch arch{90, 'a'};
  CHECK(roles(arch, "HGMMA.64x8x16.F32 R24, R28, gdesc[UR8], R24") == "R28x4 UR10x2 R24x4 -> R24x4");
  CHECK(roles(arch, "HGMMA.64x8x16.F32 R24, gdesc[UR8], R24") == "UR8x4 R24x4 -> R24x4");
  CHECK(roles(arch, "IGMMA.64x8x32.S8.S8 R24, R28, gdesc[UR8], R24").starts_with("R28x4 UR10x2"));
  CHECK(roles(arch, "QGMMA.64x8x32.F32.E4M3.E4M3 R24, R28, gdesc[UR8], R24").starts_with("R28x4 UR10x2"));
  const auto misaligned = [&](const std::string& descriptor) {
    const auto codes =
        build_text(arch, "HGMMA.64x8x16.F32 R24, R28, gdesc[" + descriptor + "], R24, gsb0;").codes();
    return std::ranges::count(codes, "misaligned-register");
  };
  CHECK(misaligned("UR8") == 0);
  CHECK(misaligned("UR10") == 1);
}

}  // namespace warpsmith::test
