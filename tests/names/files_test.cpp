// Names for predicates and uniform registers, and the limits that the allocator keeps.
#include <fmt/format.h>

#include "core/pipeline/expanded_text.hpp"
#include "tests/schedule/scheduled.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

std::string mapping(const std::string& lines) {
  return "<REGISTER_MAPPING>\n" + lines + "\n</REGISTER_MAPPING>\n";
}

std::string report_of(int sm, const std::string& body) { return build_text(kernel_text(sm, body)).report(); }

// That many values, all live at once.
std::string crowd(int count) {
  std::string text = mapping(fmt::format("auto ~ v<0-{}>", count - 1));
  for (int index = 0; index < count; ++index) text += fmt::format("MOV v{0}, {0};\n", index);
  for (int index = 0; index < count; ++index) text += fmt::format("STS [RZ], v{};\n", index);
  return text;
}

TEST_CASE("named predicates and uniform registers assemble to the bytes of their numbers") {
  const std::string start = ".arch sm_86\n.kernel k\n.param data 8\n";
  const std::string named =
      start + mapping("P 2 : done\nUR4-5 : policy<0-1>\nUP 1 : same\nUR 7 : limit") + R"(
ULDC.64 policy, c[0x0][0x118];
UMOV limit, 0x20;
S2R R0, SR_TID.X;
UISETP.NE.AND same, UPT, limit, URZ, UPT;
@!same UMOV limit, 0x1;
ISETP.GE.AND done, PT, R0, limit, PT;
MOV R2, data[0];
MOV R3, data[1];
SEL R0, R0, RZ, !done;
@!done STG.E [R2.64], R0; .desc policy
EXIT;
)";
  const std::string numbered = start + R"(
ULDC.64 UR4, c[0x0][0x118];
UMOV UR7, 0x20;
S2R R0, SR_TID.X;
UISETP.NE.AND UP1, UPT, UR7, URZ, UPT;
@!UP1 UMOV UR7, 0x1;
ISETP.GE.AND P2, PT, R0, UR7, PT;
MOV R2, data[0];
MOV R3, data[1];
SEL R0, R0, RZ, !P2;
@!P2 STG.E [R2.64], R0; .desc UR4
EXIT;
)";
  CHECK((assemble_text(named) == assemble_text(numbered)));
  const Built built = build_text(named);
  CHECK((assemble_text(expanded_text(*built.source, built.build)) == assemble_text(numbered)));
}

TEST_CASE("a kernel among the names of many others assembles as it does with its own") {
  const auto source = [](const std::string& others, const std::string& last = "") {
    return ".arch sm_90\n" + mapping(others + "auto : v<0-3>, r<0-3>\n0 : fixed\nauto ~ at\nP auto : go") +
           ".kernel k\n.shared 16\nS2R at, SR_TID.X;\nISETP.EQ.AND go, PT, at, RZ, PT;\n"
           "@go LDS.128 v, [0x400];\n@go STS [0x400], v2;\n" +
           last + "EXIT;\n";
  };
  const std::string others = "auto ~ other<0-299>\nauto : wide<0-3>\n";
  CHECK(build_text(source(others)).kernel().variables.size() == 11);
  CHECK((assemble_text(source(others)) == assemble_text(source(""))));
  CHECK(contains(build_text(source(others, "MOV r4, 0x1;\n")).report(), "'r4' is none"));
}

TEST_CASE("predicates share a number only when their lives do not overlap") {
  std::string body =
      mapping("P auto : f<0-19>, kept") + "S2R R0, SR_TID.X;\nISETP.EQ.AND P0, PT, R0, 0x7, PT;\n";
  body += "ISETP.EQ.AND kept, PT, R0, RZ, PT;\n";
  for (int index = 0; index < 20; ++index)
    body += fmt::format("ISETP.EQ.AND f{0}, PT, R0, {0}, PT;\n@f{0} STS [RZ], R0;\n", index);
  const Scheduled kernel(90, body + "@kept STS [RZ], R0;\n@P0 STS [RZ], R0;");
  CHECK(kernel.number("kept") != 0);
  CHECK(kernel["@kept STS"].guard.reg.number == kernel.number("kept"));
  for (int index = 0; index < 20; ++index) {
    CHECK(kernel.number(fmt::format("f{}", index)) != kernel.number("kept"));
    CHECK(kernel.number(fmt::format("f{}", index)) != 0);
  }
}

TEST_CASE("an eighth live predicate is an error") {
  std::string body = mapping("P auto : f<0-7>") + "S2R R0, SR_TID.X;\n";
  for (int index = 0; index < 8; ++index) body += fmt::format("ISETP.EQ.AND f{0}, PT, R0, {0}, PT;\n", index);
  for (int index = 0; index < 8; ++index) body += fmt::format("@f{} STS [RZ], R0;\n", index);
  CHECK(contains(report_of(90, body), "no predicate is free"));
}

TEST_CASE("mistakes with the small files name their cause") {
  CHECK(contains(report_of(90, "@done NOP;"), "`done` is none"));
  CHECK(contains(report_of(90, mapping("4 : done") + "@done NOP;"), "`done` is none"));
  CHECK(contains(report_of(90, mapping("P 7 : done")), "numbers here end at 6"));
  CHECK(contains(report_of(90, mapping("UR auto ~ base[1]")), "only general registers have banks"));
  CHECK(contains(report_of(86, "LDG.E R0, [R2.64]; .desc policy"), "`policy` is neither"));
  CHECK(contains(report_of(90, mapping("UR auto : base") + "ULDC.64 base, c[0x0][0x208];"),
                 "UR auto : name<0-1>"));
}

TEST_CASE("two paths of a divided warp do not share a uniform register") {
  const auto body = [](std::string_view branch) {
    return mapping("UR 4-4 ~ one\nUR 4-5 ~ other") + fmt::format(R"(
S2R R0, SR_TID.X;
ISETP.EQ.AND P0, PT, R0, RZ, PT;
UMOV one, 0x4;
{}
UMOV other, 0x8;
STS [other], R0;
EXIT;
away:
STS [one], R0;)",
                                                                 branch);
  };
  const Scheduled divided(90, body("@P0 BRA away;"));
  CHECK(divided.number("one") == 4);
  CHECK(divided.number("other") == 5);
}

TEST_CASE("another path leaves alone what a shuffle reads") {
  const auto body = [](std::string_view reader) {
    return mapping("auto ~ offered, other") + fmt::format(R"(
S2R R0, SR_TID.X;
ISETP.EQ.AND P0, PT, R0, RZ, PT;
IADD3 offered, R0, 0x1, RZ;
@P0 BRA away;
MOV other, 0x2;
STS [R0], other;
BRA joined;
away:
{}
joined:
STS [R0], R0;)",
                                                          reader);
  };
  const Scheduled shuffled(90, body("SHFL.IDX PT, R0, offered, 0x1, 0x1f;"));
  CHECK(shuffled.number("offered") != shuffled.number("other"));
  const Scheduled own(90, body("MOV R0, offered;"));
  CHECK(own.number("offered") == own.number("other"));
}

TEST_CASE("the allocator keeps to launch bounds and maxreg_count") {
  const std::string bounds = ".attribute max_threads, 1024, 1, 1\n";
  CHECK(Scheduled(90, bounds + crowd(62)).built().codes(Severity::error).empty());
  CHECK(contains(report_of(90, bounds + crowd(63)), "all 62 that the launch bounds of 1024 threads leave"));
  CHECK(contains(report_of(90, ".attribute maxreg_count, 32\n" + crowd(31)),
                 "all 30 that `.attribute maxreg_count, 32` leaves"));
}

TEST_CASE("a name keeps within the budget of USETMAXREG") {
  std::string body = ".registers 64\n" + mapping("auto ~ kept, v<0-59>");
  for (int index = 0; index < 60; ++index) body += fmt::format("MOV v{0}, {0};\n", index);
  body += "MOV kept, 0x1;\n";
  for (int index = 0; index < 60; ++index) body += fmt::format("STS [RZ], v{};\n", index);
  body += "USETMAXREG.DEALLOC.CTAPOOL 0x18;\nSTS [RZ], kept;";
  const Built built = build_text(".arch sm_90a\n.kernel k\n.shared 16\n" + body + "\nEXIT;\n");
  CHECK_MESSAGE(built.codes(Severity::error).empty(), built.report());
  CHECK(built.kernel().variables[0].number.value() < 22);
}

}  // namespace
}  // namespace warpsmith::test
