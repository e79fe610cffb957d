#include "core/isa/reference.hpp"

#include <doctest/doctest.h>

#include <string>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/codec.hpp"
#include "core/isa/chip_range.hpp"
#include "core/program/print.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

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

TEST_CASE("every example assembles for every chip that it names, and reads back as it is written") {
  const std::string table = test::read_source("core/isa/data/examples.txt");
  for (const Arch arch : all_archs()) {
    std::vector<std::string_view> lines;
    std::string source;
    for (std::string_view row : rows_for(arch, table)) {
      take_until(row, '|');
      lines.push_back(trim(take_until(row, '|')));
      source.append(lines.back()) += ";\n";
    }
    INFO(arch.name());
    REQUIRE(lines.size() > 60);
    source += "target:\nEXIT;\n";
    const Kernel kernel = test::parse_kernel(arch, source);
    for (size_t i = 0; i < lines.size(); ++i) {
      const Instruction& instruction = kernel.instructions.at(i);
      if (!lines[i].ends_with("target"))
        CHECK(std::string(trim(to_string(decode(arch, instruction.word, 0)))) == std::string(lines[i]));
      const std::vector<Example> offered = examples(arch, opcode_of(instruction));
      CHECK_MESSAGE(std::ranges::count(offered, lines[i], &Example::instruction) == 1, std::string(lines[i]));
    }
    // The lines make no program together, so only what is wrong with one alone counts.
    const test::Built built = test::build_text(Arch{arch.sm, arch.sm >= 90 ? 'a' : '\0'}, source);
    for (const std::string& code : built.codes(Severity::error))
      CHECK_MESSAGE((code != "misaligned-register" && code != "needs-variant"), built.report());
  }
}

TEST_CASE("a descriptor's fields are read in their units") {
  const std::vector<std::string> operands = {"R", "gdesc[UR]", "R"};
  const Instruction mma = read_opcode({90}, "HGMMA.64x128x16.F32");
  const OperandReference* descriptors = operand_reference({90}, opcode_of(mma), operands, 1);
  REQUIRE(descriptors != nullptr);
  const auto field = [&](std::string_view name) {
    return descriptors->fields.at(std::ranges::find(descriptors->fields, name, &BitField::name) -
                                  descriptors->fields.begin());
  };
  // What CUTLASS gives a packed tile with the 128-byte swizzle.
  CHECK(field("B's stride").word == 3);
  CHECK(field("B's stride").value_text(0x40000040) == "1024 (0x400)");
  CHECK(field("B's swizzle").value_text(0x40000040) == "128 bytes");
  CHECK(operand_reference({90}, opcode_of(read_opcode({90}, "FADD")), operands, 1) == nullptr);
}
