#include <doctest/doctest.h>

#include "core/program/print.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

using Codes = std::vector<std::string>;

const std::string early_read = R"(.arch sm_90
.kernel early
--:-:1:-:2  S2R R0, SR_TID.X;
--:-:-:-:1  IADD3 R2, R0, 0x1, RZ;
--:-:-:-:5  EXIT;
)";

std::string replaced(std::string text, const std::string& part, const std::string& by) {
  REQUIRE(contains(text, part));
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + by.size()))
    text.replace(at, part.size(), by);
  return text;
}

}  // namespace

TEST_CASE("the architecture comes from the option, the file, the cubin and the setting, in that order") {
  const auto chosen = [](const std::string& header, const BuildOptions& options) {
    return build_text(header + "\nEXIT;", options).kernel().arch.sm;
  };
  CHECK(chosen(".arch sm_80", {.arch = Arch{86}}) == 86);
  CHECK(chosen(".arch sm_80", {.target_arch = Arch{86}, .default_arch = Arch{90}}) == 80);
  CHECK(chosen("# Arch: sm_50", {.target_arch = Arch{61}}) == 61);
  CHECK(chosen("# Arch: sm_52", {.default_arch = Arch{90}}) == 52);
  CHECK(chosen("", {.default_arch = Arch{75}}) == 75);
  const Built other = build_text("# Arch: sm_50\nEXIT;", {.target_arch = Arch{90}});
  CHECK((contains(other.report(), "sm_50") && contains(other.report(), "sm_90")));
}

TEST_CASE("checks infer the architecture and say so once; assembling does not guess") {
  const std::string text = ".kernel a\nXMAD R0, RZ, RZ, RZ;\nEXIT;\n.kernel b\nXMAD R0, RZ, RZ, RZ;\nEXIT;\n";
  const Built built = build_text(text);
  CHECK(built.kernel().arch.sm == 50);
  CHECK(built.codes() == Codes{"inferred-arch"});
  CHECK(build_text(text, {.purpose = Purpose::assemble}).codes() == Codes{"no-arch"});
  CHECK(build_text("LDC R0, c[0x0][0x380];\nEXIT;").kernel().arch.sm >= 100);
}

TEST_CASE("parameters and launch sizes have names") {
  const std::string header = ".kernel k\n.param data 8\n.param size 4\n";
  const auto operand = [&](Arch arch, const std::string& name) {
    return to_string(parse_kernel(arch, header + "MOV R0, " + name + ";").instructions[0].operands[1]);
  };
  CHECK(operand({50}, "data[1]") == "c[0x0][0x144]");
  CHECK(operand({90}, "size") == "c[0x0][0x218]");
  CHECK(operand({50}, "blockDimX") == "c[0x0][0x8]");
  check_diagnostics({90}, header + R"(MOV R0, data[2];
//      ^^^^^^^ error: bad-operand has no word 2
BRA nowhere;
//  ^^^^^^^ error: undefined-label
)");
}

TEST_CASE("a comment or --force overrides a hazard, but not code that cannot be encoded") {
  CHECK(build_text(early_read).codes(Severity::error) == Codes{"missing-wait"});
  CHECK(build_text(replaced(early_read, "RZ;", "RZ;  // allow(bank-conflict, missing-wait)"))
            .codes(Severity::warning)
            .empty());
  CHECK(build_text(replaced(early_read, "EXIT;", "EXIT;  // allow(missing-wait)")).build.failed());
  const Built forced = build_text(early_read, {.force = true});
  CHECK(!forced.build.failed());
  CHECK(forced.codes(Severity::warning) == Codes{"missing-wait"});
  CHECK(build_text(replaced(early_read, "EXIT;", "EXITT;  // allow(unknown-instruction)"), {.force = true})
            .build.failed());
}

TEST_CASE("a line that cannot be read causes no other message") {
  check_diagnostics({90}, R"(
--:-:1:-:2  S2R R0, SR_TID.X;
01:-:-:-    IADD3 R2, R0, 0x1, RZ;
//^ error: bad-control
--:-:-:-:1  IADD3 R3, R2, R0, RZ;
--:-:-:-:5  EXIT;
)",
                    Severity::hint);
}

TEST_CASE("files as people save and type them give the same cubin") {
  const std::string clean = R"(.arch sm_90
.kernel k
.param data 8
--:-:1:-:2  LDC.64 R2, c[0x0][0x210];
            ULDC.64 UR4, c[0x0][0x208];
again:
            LDG.E R0, desc[UR4][R2.64+0x1c];
            ISETP.NE.AND P0, PT, R0, RZ, PT;
            @!P0 BRA again;
            S2R R0, SR_TID.X;
            EXIT;
)";
  const std::string cubin = assemble_text(clean);
  std::string lower = clean;
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
  for (const std::string& variant :
       {replaced(clean, "\n", "\r\n"), "\xef\xbb\xbf" + clean, replaced(clean, " ", "\t"),
        replaced(clean, ", ", " ,"), replaced(clean, ";", " ; // \xe9\xff \xe2\x82\xac"),
        replaced(clean, "\n", " \n\n  "), replaced(clean, "0x", "0X"), replaced(clean, "][0x", "] [ 0x"),
        clean.substr(0, clean.size() - 1), lower, replaced(clean, "c[", "C[")}) {
    CAPTURE(variant);
    CHECK((assemble_text(variant) == cubin));
  }
}

TEST_CASE("a missing descriptor is not guessed, also where control codes are worked out") {
  check_diagnostics({80}, R"(
CS2R R2, SRZ;
LDG.E R0, [R2.64];
//        ^^^^^^^ error: hidden-bits
EXIT;
)",
                    Severity::error);
}

TEST_CASE("what is not SASS gets one message") {
  CHECK(build_text("a\n  color: red\n  margin: 0\n").codes() == Codes{"not-sass"});
  CHECK(build_text("// nothing\n", {.purpose = Purpose::assemble}).codes() == Codes{"not-sass"});
}

TEST_CASE("repeats from one line of a template are folded, and point at that line") {
  const Built built = build_text(R"(.arch sm_90
.kernel k
<CODE>
  join '', map { "--:-:-:-:1  MOVE R$_, RZ;\n" } 0 .. 3
</CODE>
--:-:-:-:5  EXIT;
)");
  REQUIRE(built.codes(Severity::error) == Codes{"unknown-instruction"});
  CHECK(built.build.findings[0].repeats == 3);
  CHECK(built.build.findings[0].diagnostic.fixes.empty());
  CHECK(contains(built.report(), "test.sass:4:"));
  CHECK(contains(built.report(), "MOVE R0, RZ"));
  CHECK(built.kernel().instructions.back().source.line == 6);
}

TEST_CASE("a kernel built from its own text equals the one built in its file") {
  const std::string text = early_read + replaced(early_read, "early", "later");
  const Built whole = build_text(text);
  const PieceText& piece = whole.source->pieces().back();
  const auto alone =
      build_kernel({slice(text, piece.range), {0, piece.range.size()}, piece.first_line, piece.context}, {});
  const Diagnostic& in_file = whole.build.findings.back().diagnostic;
  CHECK(alone->diagnostics.items.back().message == in_file.message);
  CHECK(alone->diagnostics.items.back().place.range.begin + piece.range.begin == in_file.place.range.begin);
  CHECK(in_file.kernel == "later");
}
