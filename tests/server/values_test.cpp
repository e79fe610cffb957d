// Hovers that say what a register holds, and where the lanes of an access fall.
#include <doctest/doctest.h>

#include "tests/server/client.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

constexpr const char* column_reader = R"(.arch sm_90
.kernel k
.param data 8
.shared 4096
S2R R0, SR_TID.X;
ULDC.64 UR4, c[0x0][0x208];
LDC.64 R2, data;
IMAD.WIDE R2, R0, 0x8, R2;
LDG.E R4, desc[UR4][R2.64];
SHF.L.U32 R5, R0, 0x7, RZ;
STS [R5+0x400], R4;
LDS R6, [R4];
EXIT;
)";

TEST_CASE("hover explains descriptors, mbarriers, sizes and fragments") {
  Client client;
  client.open("a.sass", R"(.arch sm_90a
.kernel k
ULDC.64 UR12, c[0x0][0x208];
UMOV UR4, 0x10040;
UMOV UR5, 0x40000040;
UMOV UR10, 0x1ffffc;
UMOV UR11, 0x7ffff000;
SYNCS.EXCH.64 URZ, [UR9], UR10;
UMOV UR14, 0x80;
UBLKCP.S.G [UR8], [UR12], UR14;
MOV R0, 0x80000000;
SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR9], R0;
HGMMA.64x128x16.F32 R24, gdesc[UR4].tnspB, RZ, !UPT, gsb0;
LDG.E R4, desc[UR12][R2.64];
EXIT;
)");
  const auto check = [&](std::string_view place, std::string_view piece) {
    const std::string text = client.hover("a.sass", place);
    CHECK_MESSAGE(contains(text, piece), text);
  };
  check("0x2|08", "the default memory descriptor");
  check("de|sc[UR12]", "**memory descriptor**");
  check("gde|sc", "`UR4` bits 0-13: A's start address = **1024 (0x400)**");
  check("gde|sc", "`UR7` bits 30-31: B's swizzle. ");
  check("0x400|00040", "A's swizzle = **128 bytes**");
  check("], U|R10", "arrivals in each phase = **2**");
  check("], U|R14", "bytes = **2048 (0x800)**");
  check("], R|0;", "parity = **1**");
  check("R|24", "row 16w + g");
  check("tns|pB", "B is transposed");
  check("gs|b0", "ends a group");
  check("PHASECHK.TRANS64.TRY|WAIT", "May wait a while");
  check("SYN|CS.EXCH", "`SYNCS.EXCH.64 URZ, [UR4], UR6;  // initialises it");
  CHECK(!contains(client.hover("a.sass", "SYN|CS.EXCH"), "PHASECHK"));
}

TEST_CASE("hover gives a register's formula, and the banks or sectors of an access") {
  Client client;
  client.open("a.sass", column_reader);
  const auto check = [&](std::string_view place, std::string_view piece) {
    const std::string text = client.hover("a.sass", place);
    CHECK_MESSAGE(contains(text, piece), text);
  };
  check("[R|2.64]", "**Holds** `data + 8*threadIdx.x`");
  check("R|5, R0", "**Becomes** `128*threadIdx.x`");
  check("L|DG", "**Sectors**: 8 sectors, where 4 would do. The lanes are 8 bytes apart.");
  check("L|DG", " 8-15  2 2 2 2 3 3 3 3\n");
  check("S|TS", "**Address**: `128*threadIdx.x + 1024`");
  check("S|TS", "**Banks**: 32 passes, where 1 would do.");
  check("L|DS R6", "**Banks**: unknown");
}

}  // namespace
}  // namespace warpsmith::test
