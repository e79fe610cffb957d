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
