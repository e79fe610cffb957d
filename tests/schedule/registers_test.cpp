#include <fmt/format.h>

#include <set>

#include "tests/schedule/scheduled.hpp"

namespace warpsmith::test {
namespace {

std::string mapping(const std::string& lines) {
  return "<REGISTER_MAPPING>\n" + lines + "\n</REGISTER_MAPPING>\n";
}

bool has_code(const Built& built, const std::string& code, Severity least) {
  return std::ranges::count(built.codes(least), code) > 0;
}

int flags(const Instruction& instruction) {
  int mask = 0;
  for (size_t index = 0; index < instruction.operands.size(); ++index) {
    mask |= instruction.operands[index].reuse ? 1 << index : 0;
  }
  return mask;
}

// The inner loop of a matrix product: two steps of 8 by 8, each loading the operands of the other.
std::string product_loop(const std::string& accumulators) {
  std::string text =
      mapping("auto : a0_<0-7>\nauto : b0_<0-7>\nauto : a1_<0-7>\nauto : b1_<0-7>\n" + accumulators);
  for (int index = 0; index < 64; ++index) text += fmt::format("MOV c{}, RZ;\n", index);
  const auto load = [](int step, int part) {
    return fmt::format("LDS.128 {}{}_{}, [{}];\n", part < 2 ? 'a' : 'b', step, part % 2 * 4,
                       64 * step + 16 * part);
  };
  for (int part = 0; part < 4; ++part) text += load(0, part);
  text += "again:\n<SCHEDULE_BLOCK>\n";
  for (int step = 0; step < 2; ++step) {
    for (int index = 0; index < 64; ++index) {
      const int row = index / 8;
      const int column = row % 2 == 0 ? index % 8 : 7 - index % 8;
      text += fmt::format("FFMA c{0}, a{1}_{2}, b{1}_{3}, c{0};\n", 8 * row + column, step, row, column);
      if (index < 16 && index % 4 == 3) text += load(1 - step, index / 4);
    }
  }
  text += "</SCHEDULE_BLOCK>\n@P0 BRA again;\n";
  for (int index = 0; index < 64; ++index) text += fmt::format("STS [{}], c{};\n", 4 * index, index);
  return text;
}

TEST_CASE("a matrix product keeps its order and gets banks without conflicts") {
  for (const std::string accumulators : {"auto : c<0-63>", "40-103 ~ c<0-63>"}) {
    const std::string text = product_loop(accumulators);
    const Scheduled code(90, text);
    CHECK(code.conflicts() == 0);
    CHECK(std::ranges::is_sorted(code.lines(), {}, [](const Instruction& line) { return line.source.line; }));
    // Only the first product of each step has three fresh sources.
    CHECK(cost_of(code.built().analysis()).loops.at(0).bank_cycles <= 2);
    CHECK(Scheduled(90, text, {.bank_aware = false}).conflicts() > 30);
    CHECK(Scheduled(50, text).conflicts() <= 2);
  }
}

TEST_CASE("the names of a pool differ, and obey bank suffixes") {
  const Scheduled code(50, mapping("8-15 ~ a, b[3], c, unused") + "MOV a, RZ;\nMOV b, a;\nMOV c, b;");
  const std::set<int> numbers{code.number("a"), code.number("b"), code.number("c"), code.number("unused")};
  CHECK(numbers.size() == 4);
  CHECK(*numbers.begin() >= 8);
  CHECK(*numbers.rbegin() <= 15);
  CHECK(code.number("b") % 4 == 3);
}

TEST_CASE("maxas defect: a plain register counts in its own bank") {
  const Scheduled code(50, mapping("5, 6 ~ a") + "MOV a, RZ;\nMOV R1, RZ;\nFADD R2, R1, a;");
  CHECK(code.number("a") == 6);
}

TEST_CASE("maxas defect: pools that overlap do not collide") {
  const std::string code = "MOV a, RZ;\nMOV b, RZ;\nIADD R9, a, b;";
  const Scheduled roomy(50, mapping("0-1 ~ a\n0-1 ~ b") + code);
  CHECK(roomy.number("a") != roomy.number("b"));
  CHECK(has_code(build_text(kernel_text(50, mapping("0 ~ a\n0 ~ b") + code)), "register-overlap",
                 Severity::error));
}

TEST_CASE("two live names with one fixed number are reported, and an alias is not") {
  const auto overlaps = [](const std::string& code) {
    return has_code(build_text(kernel_text(50, mapping("0 = a, b") + code)), "register-overlap",
                    Severity::warning);
  };
  CHECK(overlaps("MOV a, RZ;\nMOV b, 0x1;\nIADD R9, a, b;"));
  CHECK_FALSE(overlaps("MOV a, RZ;\nIADD b, a, 0x1;\nMOV R9, b;"));
  CHECK_FALSE(overlaps("MOV a, RZ;\nMOV b, 0x1;\nMOV R9, a;"));
  const std::string renewed = "MOV a, RZ;\nMOV R8, a;\nMOV b, 0x1;\nMOV R9, b;\n@P0 MOV a, 0x2;\n";
  CHECK_FALSE(overlaps(renewed + "@P1 MOV R9, a;"));
  CHECK(overlaps(renewed + "MOV R9, a;"));
}

TEST_CASE("a full pool is reported unless the lost value is renewed under its reader's guard") {
  const auto overlaps = [](const std::string& reader) {
    const std::string code = "MOV a, RZ;\nMOV R8, a;\nMOV b, 0x1;\nMOV R9, b;\n@P0 MOV a, 0x2;\n";
    return has_code(build_text(kernel_text(50, mapping("0 ~ a\n0 ~ b") + code + reader)), "register-overlap",
                    Severity::warning);
  };
  CHECK_FALSE(overlaps("@P0 MOV R9, a;"));
  CHECK(overlaps("@P1 MOV R9, a;"));
  CHECK(overlaps("ISETP.EQ.AND P0, PT, R8, RZ, PT;\n@P0 MOV R9, a;"));
}

TEST_CASE("a value that is written and read under one guard is not live around its loop") {
  const auto shares = [](const std::string& reader) {
    const Scheduled code(90, mapping("auto : a, b") + "top:\n@P0 MOV a, 0x1;\n" + reader +
                                 " MOV R9, a;\nMOV b, 0x2;\nMOV R8, b;\n@P2 BRA top;");
    return code.number("a") == code.number("b");
  };
  CHECK(shares("@P0"));
  CHECK_FALSE(shares("@!P0"));
  CHECK_FALSE(shares("@P1"));
  CHECK_FALSE(shares("ISETP.EQ.AND P0, PT, R8, RZ, PT;\n@P0"));
}

TEST_CASE("a register that a store has yet to read is not given away under written control codes") {
  const Scheduled code(
      50,
      mapping("0-1 ~ a\n0-1 ~ b") +
          "--:-:-:-:6 MOV a, RZ;\n--:1:-:-:2 STS [RZ], a;\n--:-:-:-:6 MOV b, RZ;\n01:-:-:-:1 STS [0x4], b;");
  CHECK(code.number("a") != code.number("b"));
}

TEST_CASE("names with no numbers share registers when their lives allow") {
  std::string text = mapping("auto : t<0-199>, sum\nauto : t<200-399>") + "MOV sum, RZ;\n";
  for (int index = 0; index < 400; ++index)
    text += fmt::format("FMUL t{0}, sum, 2;\nFADD sum, sum, t{0};\n", index);
  const Scheduled code(90, text);
  for (int index = 0; index < 400; ++index) {
    CHECK(code.number(fmt::format("t{}", index)) < 3);
    CHECK(code.number(fmt::format("t{}", index)) != code.number("sum"));
  }
}

TEST_CASE("a vector with no numbers is aligned, and avoids live plain registers") {
  const Scheduled code(90, mapping("auto : v<0-3>") + "MOV R1, RZ;\nLDS.128 v, [RZ];\nFADD R1, R1, v3;");
  CHECK(code.number("v0") == 4);
  CHECK(code.number("v3") == 7);
}

TEST_CASE("too many live names are an error, unless only the new order has too many") {
  std::string loads;
  std::string sums;
  std::string pairs;
  for (int index = 0; index < 40; ++index) {
    const std::string load = fmt::format("LDS t{}, [{}];\n", index, 4 * index);
    const std::string sum = fmt::format("FADD R0, R0, t{};\n", index);
    loads += load;
    sums += sum;
    pairs += load + sum;
  }
  const std::string head = ".registers 12\n" + mapping("auto : t<0-39>") + "MOV R0, RZ;\n";
  CHECK(has_code(build_text(kernel_text(90, head + loads + sums)), "out-of-registers", Severity::error));
  const Scheduled code(90, head + "<SCHEDULE_BLOCK>\n" + pairs + "</SCHEDULE_BLOCK>");
  for (int index = 0; index < 40; ++index) CHECK(code.number(fmt::format("t{}", index)) < 10);
}

TEST_CASE("hundreds of names too many are one error, at a line that writes one of them") {
  for (const auto& [declared, write, read] :
       {std::array<std::string, 3>{"auto ~", "MOV t{}, 1;\n", "STS [RZ], t{};\n"},
        {"UR auto ~", "@P0 BRA s{0};\nUMOV t{0}, 1;\ns{0}:\n", "MOV R0, t{};\n"},
        {"P auto ~", "ISETP.EQ.AND t{}, PT, RZ, RZ, PT;\n", "@t{} STS [RZ], RZ;\n"}}) {
    std::string writes, reads;
    for (int index = 0; index < 700; ++index) {
      writes += fmt::format(fmt::runtime(write), index);
      reads += fmt::format(fmt::runtime(read), index);
    }
    const std::string head = kernel_text(90, mapping(declared + " t<0-699>") + writes);
    const Built built = build_text(kernel_text(90, mapping(declared + " t<0-699>") + writes + reads));
    REQUIRE(built.codes(Severity::error) == std::vector<std::string>{"out-of-registers"});
    for (const Finding& finding : built.build.findings) {
      if (finding.diagnostic.severity == Severity::error)
        CHECK(finding.diagnostic.place.range.end < head.size());
    }
  }
}

TEST_CASE("reuse flags go on a source that the next reader has in the same slot") {
  const std::string text = "FFMA R0, R4, R5, R6;\nFFMA R1, R4, R6, R7.reuse;";
  for (const int sm : {50, 75, 90}) {
    const Scheduled code(sm, text);
    CHECK(flags(code["FFMA R0"]) == 1 << 1);
    CHECK(flags(code["FFMA R1"]) == 0);
  }
  for (const Scheduled& code :
       {Scheduled(90, text, {.automatic_reuse = false}), Scheduled(90, ".reuse_flags written\n" + text)}) {
    CHECK(flags(code["FFMA R0"]) == 0);
    CHECK(flags(code["FFMA R1"]) == 1 << 3);
  }
}

TEST_CASE("no reuse flag reaches across a label or a write") {
  CHECK(flags(Scheduled(50, "FMUL R0, R4, R5;\nhere:\nFMUL R1, R4, R5;")["FMUL R0"]) == 0);
  CHECK(flags(Scheduled(50, "FMUL R4, R4, R5;\nFMUL R1, R4, R6;")["FMUL R4"]) == 0);
}

TEST_CASE("no reuse flag passes between the double-precision unit and another") {
  CHECK(flags(Scheduled(90, "DFMA R0, R2, R4, R6;\nIMAD.WIDE R8, R10, R11, R6;")["DFMA"]) == 0);
  CHECK(flags(Scheduled(90, "DFMA R0, R2, R4, R6;\nDFMA R8, R10, R12, R6;")["DFMA R0"]) == 1 << 3);
}

TEST_CASE("maxas defect: a write through an alias ends reuse") {
  const Scheduled code(50, mapping("4 = a, b") + "FMUL R0, a, R5;\nMOV b, RZ;\nFMUL R1, a, R6;");
  CHECK(flags(code["FMUL R0"]) == 0);
}

TEST_CASE("maxas defect: the second source of FADD has NVIDIA's reuse bit") {
  const Scheduled code(50, "FADD R0, R4, R5;\nFADD R1, R6, R5;");
  CHECK(static_cast<int>(code["FADD R0"].word >> reuse_shift & 15) == 4);
}

}  // namespace
}  // namespace warpsmith::test
