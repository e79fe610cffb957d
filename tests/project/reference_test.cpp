#include "core/isa/reference.hpp"

#include <doctest/doctest.h>

#include <string>

#include "core/codec/catalog.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using test::contains;

TEST_CASE("a mnemonic is described in any case, and an unknown one is not") {
  const auto ffma = mnemonic_reference("ffma");
  REQUIRE(ffma);
  CHECK(std::string(ffma->title) == "FP32 fused multiply-add");
  CHECK(std::string(ffma->operands) == "d, a, b, c");
  CHECK(mnemonic_reference("NOP")->operands.empty());
  CHECK_FALSE(mnemonic_reference("FFMAX"));
}

TEST_CASE("uniform and 32I instructions share the text and modifiers of their plain form") {
  CHECK(std::string(mnemonic_reference("UIADD3")->title) == "Integer add of three (uniform)");
  CHECK(contains(mnemonic_reference("HADD2_32I")->description, "32-bit immediate"));
  CHECK(contains(modifier_reference("UISETP", "GE"), "Greater than or equal"));
}

TEST_CASE("a modifier's meaning depends on its mnemonic") {
  CHECK(contains(modifier_reference("FADD", "SAT"), "0.0 to 1.0"));
  CHECK(contains(modifier_reference("IADD", "SAT"), "range of its type"));
  CHECK(contains(modifier_reference("ISETP", "EQ"), "Equal"));
  CHECK(contains(modifier_reference("VOTE", "EQ"), "same in all"));
  CHECK(contains(modifier_reference("HGMMA", "64x128x16"), "M x N x K"));
  CHECK(contains(modifier_reference("FFMA", "reuse"), "operand cache"));
}

TEST_CASE("what is not publicly known is not made up") {
  CHECK(contains(mnemonic_reference("TXA")->description, "not publicly known"));
  CHECK(modifier_reference("BSSY", "RELIABLE").empty());
  CHECK(special_register_reference("SR_NLATC").empty());
}

TEST_CASE("special registers are described") {
  CHECK(contains(special_register_reference("SR_TID.Y"), "threadIdx"));
  CHECK(contains(special_register_reference("SR_CgaCtaId"), "cluster"));
}

TEST_CASE("every mnemonic of every architecture is described") {
  for (const Arch arch : all_archs()) {
    INFO(arch.name());
    std::string missing;
    CHECK(mnemonics(arch).size() > 100);
    for (const std::string_view mnemonic : mnemonics(arch)) {
      const auto reference = mnemonic_reference(mnemonic);
      if (!reference || reference->title.empty() || !reference->description.ends_with('.'))
        missing.append(mnemonic).append(" ");
    }
    CHECK(missing == "");
  }
}
