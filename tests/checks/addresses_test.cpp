// Addresses that are certainly wrong, and their silent twins.
#include <doctest/doctest.h>

#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

using Codes = std::vector<std::string>;

Codes errors(int sm, const std::string& body) {
  return build_text({sm}, ".kernel k\n.param p 8\n" + body + "EXIT;\n").codes(Severity::error);
}

const std::string thread_offset = "S2R R0, SR_TID.X;\nSHF.L.U32 R2, R0, 0x2, RZ;\n";

TEST_CASE("each of four wrong accesses is an error") {
  CHECK(build_text(read_source("tests/fixtures/out-of-bounds.sass")).codes(Severity::error) ==
        Codes{"out-of-bounds", "out-of-bounds", "misaligned-address", "out-of-bounds"});
}

TEST_CASE("shared memory ends where `.shared` says") {
  for (const auto& [sm, last, past] : {std::tuple(80, "0x3fc", "0x400"), std::tuple(90, "0x7fc", "0x800")}) {
    CHECK(errors(sm, ".shared 1024\n" + thread_offset + "STS [R2+" + last + "], R0;\n").empty());
    CHECK(errors(sm, ".shared 1024\n" + thread_offset + "STS [R2+" + past + "], R0;\n") ==
          Codes{"out-of-bounds"});
  }
  CHECK(errors(50, ".shared 64\nMOV32I R2, 0x40;\nSTS [R2], R2;\n") == Codes{"out-of-bounds"});
}

TEST_CASE("dynamic shared memory is held only to the chip's size") {
  CHECK(errors(90, "STS [0x8000], RZ;\n").empty());
  CHECK(errors(90, ".shared 16\nSTS [0x8000], RZ; // allow(out-of-bounds)\n").empty());
  CHECK(errors(90, ".shared 16\n.attribute cuda_api_version, 130\nSTS [0x8000], RZ;\n").empty());
  CHECK(errors(90, "STS [0x40000], RZ;\n") == Codes{"out-of-bounds"});
}

TEST_CASE("a kernel that counts shared memory from 0 on Hopper still builds, with one warning") {
  const Built built = build_text({90}, ".kernel k\n.shared 8\nSTS [RZ], RZ;\nSTS [0x4], RZ;\nEXIT;\n");
  CHECK(built.codes(Severity::error).empty());
  CHECK(built.codes(Severity::warning) == Codes{"out-of-bounds"});
}

TEST_CASE("alignment follows scaled indices and masks, but not pointers") {
  CHECK(errors(90, thread_offset + "STS [R2+0x402], R0;\n") == Codes{"misaligned-address"});
  CHECK(errors(90, thread_offset + "STS.U16 [R2+0x402], R0;\n").empty());
  CHECK(errors(90, thread_offset + "LDS.64 R4, [R2+0x404];\n").empty());
  CHECK(errors(90, "LDS R0, [0x400];\nLOP3.LUT R2, R0, 0xf0, RZ, 0xc0, !PT;\nLDS.64 R4, [R2+0x404];\n") ==
        Codes{"misaligned-address"});
  CHECK(errors(90, "ULDC.64 UR4, c[0x0][0x208];\nLDC.64 R2, p;\nLDG.E R0, desc[UR4][R2.64+0x2];\n").empty());
}

TEST_CASE("a register with several possible values proves nothing") {
  const std::string head =
      ".shared 16\nS2R R0, SR_TID.X;\nISETP.NE.AND P0, PT, R0, RZ, PT;\nMOV R2, 0x4000;\n";
  CHECK(errors(90, head + "@P0 BRA on;\nNOP;\non:\nSTS [R2], R0;\n") == Codes{"out-of-bounds"});
  CHECK(errors(90, head + "@P0 MOV R2, 0x400;\n@P0 STS [R2], R0;\n").empty());
  CHECK(errors(90, head + "again:\nIADD3 R2, R2, -0x3c00, RZ;\nSTS [R2], R0;\n@P0 BRA again;\n").empty());
}

TEST_CASE("the stack lies below where R1 starts, as far as `.stack` says") {
  const std::string frame = ".stack 16\nLDC R1, c[0x0][0x28];\nIADD3 R1, R1, -0x10, RZ;\n";
  CHECK(errors(90, frame + "STL.128 [R1], RZ;\n").empty());
  CHECK(errors(90, frame + "STL [R1+0x10], RZ;\n") == Codes{"out-of-bounds"});
  CHECK(errors(90, frame + "STL [R1+-0x4], RZ;\n") == Codes{"out-of-bounds"});
  CHECK(errors(90, frame + "STL.64 [R1+0x4], RZ;\n") == Codes{"misaligned-address"});
}

}  // namespace
}  // namespace warpsmith::test
