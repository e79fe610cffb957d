// Which registers hold one value, and which of those must keep their numbers.
#include "core/schedule/webs.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

class Webs {
 public:
  Webs(Arch arch, std::string_view text)
      : kernel_(parse_kernel(arch, text)), webs_(find_webs(KernelAnalysis(kernel_))) {}

  // Of the first mention of that register by the instruction.
  const Web& at(uint32_t index, std::string_view name, bool write) const {
    const auto found = std::ranges::find_if(webs_, [&](const Web& web) {
      return std::ranges::any_of(web.mentions, [&](const Mention& own) {
        return own.instruction == index && own.access.first.name() == name && own.access.write == write;
      });
    });
    REQUIRE(found != webs_.end());
    return *found;
  }
  const Web* written(uint32_t index, std::string_view name) const { return &at(index, name, true); }
  const Web* read(uint32_t index, std::string_view name) const { return &at(index, name, false); }

 private:
  Kernel kernel_;
  std::vector<Web> webs_;
};

TEST_CASE("a write starts a value, unless some threads or some bits keep the old one") {
  const auto continues = [](Arch arch, const std::string& write, const std::string& read = "STS [RZ], R2;") {
    const Webs webs(arch, "MOV R2, 0x1;\nSTS [RZ], R2;\n" + write + "\n" + read + "\nEXIT;\n");
    return webs.written(0, "R2") == webs.written(2, "R2");
  };
  CHECK_FALSE(continues({90}, "MOV R2, 0x2;"));
  CHECK(continues({90}, "@P0 MOV R2, 0x2;"));
  CHECK_FALSE(continues({90}, "@P0 MOV R2, 0x2;", "@P0 STS [RZ], R2;"));
  CHECK(continues({90}, "@P0 MOV R2, 0x2;", "@P0 SHFL.IDX PT, R3, R2, 0x1, 0x1f;"));
  CHECK(continues({60}, "HADD2.MRG_H0 R2, R4, R5;"));
  CHECK_FALSE(continues({60}, "HADD2 R2, R4, R5;"));
  // One field holds its result and its addend.
  CHECK(continues({60}, "FFMA32I R2, R4, 2, R2;"));
}

TEST_CASE("a value is followed around a loop, and a wide operand makes a vector") {
  const Webs webs({90}, R"(
MOV R4, RZ;
MOV R5, RZ;
again:
IADD3 R6, R4, 0x1, RZ;
IADD3 R4, R6, 0x1, RZ;
@P0 BRA again;
STS.64 [RZ], R4;
EXIT;
)");
  CHECK(webs.written(0, "R4") == webs.written(3, "R4"));
  CHECK(webs.written(0, "R4") == webs.written(1, "R5"));
  CHECK(webs.written(1, "R5")->size == 2);
  CHECK(webs.written(2, "R6")->size == 1);
  CHECK(webs.written(2, "R6")->pin == Pin::none);
}

TEST_CASE("the calling convention pins the stack pointer, arguments and functions") {
  const Webs outside({90}, R"(
LDC R1, c[0x0][0x28];
MOV R4, 0x1;
STS [RZ], R4;
MOV R4, 0x2;
CALL.ABS.NOINC 0x0;
STS [RZ], R5;
EXIT;
)");
  CHECK(outside.written(0, "R1")->pin == Pin::stack);
  CHECK(outside.written(1, "R4")->pin == Pin::none);
  CHECK(outside.written(3, "R4")->pin == Pin::call);
  CHECK(outside.read(5, "R5")->pin == Pin::call);

  const Webs inside({50}, R"(
MOV R4, 0x1;
MOV R6, 0x1;
CAL twice;
STS [R6], R5;
EXIT;
twice:
IADD R5, R4, R4;
RET;
)");
  CHECK(inside.written(0, "R4")->pin == Pin::function);
  CHECK(inside.read(3, "R5")->pin == Pin::function);
  CHECK(inside.written(1, "R6")->pin == Pin::none);
}

TEST_CASE("what other lanes need is pinned") {
  const Webs webs({90}, R"(
S2R R0, SR_TID.X;
UMOV UR4, 0x1;
ISETP.EQ.AND P0, PT, R0, UR4, PT;
UMOV UR5, 0x1;
MOV R2, R0;
@P0 BRA joined;
SHFL.IDX PT, R3, R2, 0x1, 0x1f;
STS [UR5], R3;
joined:
SHFL.IDX PT, R4, R0, 0x1, 0x1f;
EXIT;
)");
  CHECK(webs.written(1, "UR4")->pin == Pin::none);
  CHECK(webs.written(3, "UR5")->pin == Pin::shared_by_warp);
  CHECK(webs.written(4, "R2")->pin == Pin::other_lanes);
  CHECK(webs.written(6, "R3")->pin == Pin::none);
  CHECK(webs.written(0, "R0")->pin == Pin::none);
}

TEST_CASE("collectives, records, packed predicates and warpgroup MMAs pin their registers") {
  const Webs webs({90, 'a'}, R"(
MOV R8, 0xffff;
WARPSYNC R8; .tracks 8, 0
ISETP.EQ.AND P1, PT, R8, RZ, PT;
P2R R2, PR, RZ, 0x2;
MOV R15, 0xffff;
WARPSYNC.COLLECTIVE R15, after;
SHFL.IDX P6, R14, R2, 0x1, 0x1f;
ENDCOLLECTIVE;
after:
HGMMA.64x8x16.F32 R24, gdesc[UR4], RZ, !UPT, gsb0;
EXIT;
)");
  CHECK(webs.written(0, "R8")->pin == Pin::record);
  CHECK(webs.written(2, "P1")->pin == Pin::implicit);
  CHECK(webs.written(6, "R14")->pin == Pin::other_lanes);
  CHECK(webs.written(6, "P6")->pin == Pin::other_lanes);
  CHECK(webs.written(8, "R24")->pin == Pin::warpgroup);
}

TEST_CASE("a register that is spelt twice for one field keeps its number") {
  const Webs webs({90}, "MOV R2, 0x1;\nBAR.SYNC.DEFER_BLOCKING R2, R2;\nEXIT;\n");
  CHECK(webs.written(0, "R2")->pin == Pin::implicit);
  CHECK_NOTHROW(with_variables(parse_kernel({90}, "MOV R2, 0x1;\nBAR.SYNC.DEFER_BLOCKING R2, R2;\nEXIT;\n")));
}

TEST_CASE("code whose values cannot be followed is refused with the reason") {
  const auto refuses = [](std::string_view text, const char* reason) {
    CHECK_THROWS_WITH_AS(with_variables(parse_kernel({90}, text)), doctest::Contains(reason), Error);
  };
  refuses(".inst 0x1;\nEXIT;\n", "which registers the instruction at line 1 uses");
  refuses("BRX R2, 0x0;\nEXIT;\n", "targets of a branch");
  refuses("MOV R0, RZ;\n", "past its last line");
}

}  // namespace
}  // namespace warpsmith::test
