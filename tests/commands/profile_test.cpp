#include "core/views/profile.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "core/program/print.hpp"
#include "core/views/report.hpp"
#include "tests/cubin/editing.hpp"

namespace warpsmith {
namespace {

using test::contains;
using test::replaced;

const std::string code = R"(.arch sm_90
.kernel _Z4loadIfEvPT_
--:-:1:-:2  S2R R0, SR_TID.X;                  .loc "k.cu", 3
--:-:2:-:2  LDG.E R4, desc[UR4][R2.64+0x10];   .loc "k.cu", 4
--:-:2:-:2  LDG.E R5, desc[UR4][R2.64+0x20];
03:-:-:-:4  FFMA R6, R4, 0.5, R0;              .loc "k.cu", 5
--:-:-:-:5  BAR.SYNC.DEFER_BLOCKING 0x0;       .loc "k.cu", 6
--:-:-:-:5  EXIT;                              .loc "k.cu", 7
)";

const std::string table = R"csv("Kernel Name","void load<float>(T1 *)",
"Address","Source","# Samples","Instructions Executed","stall_barrier","stall_long_sb","stall_short_sb","stall_lg","stall_long_sb (Not Issued)"
"0x7f0012340000","      S2R R0, SR_TID.X","0","8","0","0","0","0","0"
"0x7f0012340010","      LDG.E R4, desc[UR4][R2.64+0x10]","7","8","0","0","0","7","0"
"0x7f0012340020","      LDG.E R5, desc[UR4][R2.64+0x20]","0","8","0","0","0","0","0"
"0x7f0012340030","      FFMA R6, R4, 0.5, R0","1,230","8","0","1,200","30","0","999"
"0x7f0012340040","      BAR.SYNC.DEFER_BLOCKING 0x0","0","8","0","0","0","0","0"
"0x7f0012340050","      EXIT","63","8","63","0","0","0","0"
"0x7f0012340060","      BRA 0x7f0012340060","0","0","0","0","0","0","0"
)csv";

struct Profiled {
  KernelProfile of(const std::string& csv) const { return profile_of(analysis, read_profile_csv(csv)); }
  std::string refusal(const std::string& csv) const {
    try {
      of(csv);
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }

  Kernel kernel = test::parse_kernel({90}, code);
  KernelAnalysis analysis{kernel};
};

std::string replaced_all(std::string text, const std::string& old, const std::string& with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

TEST_CASE_FIXTURE(Profiled, "a stall is traced to the instruction that caused it") {
  const KernelProfile profile = of(table);
  CHECK(profile.samples.count == 1300);
  CHECK(profile.executed == 48);
  CHECK(stall_summary(profile.samples) == "long_scoreboard 92%");
  std::vector<uint64_t> caused;
  caused.reserve(profile.instructions.size());
  for (const InstructionProfile& own : profile.instructions) caused.push_back(own.samples.caused);
  CHECK(caused == std::vector<uint64_t>{30, 607, 600, 0, 63, 0});

  // The two loads of line 4 are one cause.
  REQUIRE(profile.traced.size() == 3);
  CHECK(profile.traced[0].waiter == 3);
  CHECK(profile.traced[0].cause == 1);
  CHECK(profile.traced[0].samples == 1200);
  CHECK(profile.traced[1].reason == "barrier");
  CHECK(profile.lines[0].line.line == 4);
  CHECK(profile.lines[0].samples.count == 7);
  CHECK(profile.lines[0].samples.caused == 1207);
}

TEST_CASE_FIXTURE(Profiled, "an instruction that never ran causes nothing") {
  const KernelProfile profile = of(replaced(table, R"(0x20]","0","8")", R"(0x20]","0","0")"));
  CHECK(profile.instructions[1].samples.caused == 1207);
  CHECK(profile.instructions[2].samples.caused == 0);
}

TEST_CASE_FIXTURE(Profiled, "a profile is read however it was saved") {
  const std::string last = table.substr(table.rfind("\"0x7f0012340050"));
  for (const std::string& csv :
       {"\xef\xbb\xbf" + replaced_all(table, "\n", "\r\n"), "==PROF== Connected to process 1\n\n" + table,
        replaced_all(replaced_all(table, "\",", "\";"), "\"1,2", "\"1.2"),
        replaced_all(table, "\"1,2", "\"1\u202f2"), replaced_all(replaced_all(table, "\",", "\t"), "\"", ""),
        replaced_all(table, "\n", "\r"), replaced_all(table, "stall_long_sb", "Stall Long SB"),
        replaced_all(table, "\"0\"", "\"-\""), table.substr(table.find('\n')),
        replaced(replaced(table, last, ""), "\"0x7f0012340000", last + "\"0x7f0012340000")}) {
    INFO(csv);
    const KernelProfile profile = of(csv);
    CHECK(profile.instructions[3].samples.count == 1230);
    CHECK(profile.samples.stalls[0].samples == 1200);
  }
}

TEST_CASE_FIXTURE(Profiled, "launches add up, and other kernels may have other columns") {
  const std::string other =
      "\"Kernel Name\",\"other()\",\n\"Address\",\"Source\",\"stall_wait\",\"# Samples\"\n"
      "\"0x10\",\"EXIT\",\"5\",\"5\"\n";
  const std::string again =
      replaced_all(replaced(table, "\"63\",\"8\",\"63\"", "\"3\",\"8\",\"3\""), "7f00", "7e00");
  const KernelProfile profile = of(table + other + again);
  CHECK(profile.launches == 2);
  CHECK(profile.samples.count == 2540);
  CHECK(profile.executed == 48);
  // ncu itself repeats tables.
  CHECK(of(table + table).samples.count == 1300);
}

TEST_CASE_FIXTURE(Profiled, "a profile of other code is refused") {
  CHECK(contains(refusal(replaced(table, "FFMA R6", "FFMA R7")), "other code: at offset 0x30"));
  CHECK(contains(refusal(replaced(table, "0.5", "0.25")), "other code"));
  CHECK(contains(refusal(replaced(table, "+0x20", "+0x24")), "other code"));
  CHECK(contains(refusal(replaced(table, "LDG.E R5", "LDG.E.CONSTANT R5")), "other code"));
  CHECK(contains(refusal(replaced(table, "      EXIT", "@P0   EXIT")), "other code"));
  CHECK(contains(refusal(replaced(table, "BRA 0x7f0012340060", "MOV R0, RZ")), "goes on"));
  CHECK(contains(refusal(table.substr(0, table.find("\"0x7f0012340040"))), "ends after 4"));
  CHECK(contains(refusal(replaced(table, "load<", "store<")), "it has:\n  void store<float>"));
}

TEST_CASE_FIXTURE(Profiled, "a malformed profile is refused with its cause") {
  CHECK(contains(refusal(""), "--page source"));
  CHECK(contains(refusal("\"ID\",\"Kernel Name\"\n\"0\",\"load\"\n"), "--page source"));
  CHECK(contains(refusal("\xff\xfe\"K"), "UTF-16"));
  CHECK(contains(refusal(replaced(table, "# Samples", "Other")), "SourceCounters"));
  CHECK(contains(refusal(replaced(table, "1,230", "94.6%")), "line 6: '94.6%' under \"# Samples\""));
  CHECK(contains(refusal(replaced(table, "1,230", "1,23")), "is no count"));
  CHECK(contains(refusal(replaced(table, "\"1,230\"", "1,230")), "more cells"));
  CHECK(contains(refusal(table.substr(0, table.find(",\"1,200"))), "line 6: the row ends"));
  CHECK(contains(refusal(replaced(table, "340010", "340000")), "twice"));
}

TEST_CASE("Nsight Compute's order of the operands of LDGSTS is understood") {
  const std::string row = "LDGSTS.E.128 desc[UR4][R2.64+0x10], P0, [R7+0x400]";
  const std::string csv = "\"Kernel Name\",\"k()\",\n\"Address\",\"Source\",\"# Samples\"\n\"0x100\",\"" +
                          row + "\",\"4\"\n\"0x110\",\"EXIT\",\"1\"\n";
  const Kernel kernel =
      test::parse_kernel({90}, "LDGSTS.E.128 [R7+0x400], desc[UR4][R2.64+0x10], P0;\nEXIT;");
  CHECK(profile_of(KernelAnalysis(kernel), read_profile_csv(csv)).samples.count == 5);
  CHECK(to_string(test::build_text({90}, csv).kernel().instructions.at(0)) ==
        to_string(kernel.instructions[0]));
}

TEST_CASE("a table that is sorted by source line has the same rows") {
  const std::vector<ProfileTable> plain = read_profile_csv(test::fixture("profiled/transpose.csv"));
  const std::vector<ProfileTable> by_line = read_profile_csv(test::fixture("profiled/transpose.by-line.csv"));
  REQUIRE(by_line.size() == 1);
  CHECK(by_line[0].kernel == plain.at(0).kernel);
  CHECK(bool(by_line[0].rows == plain.at(0).rows));
}

TEST_CASE_FIXTURE(Profiled,
                  "the picture shows the samples, and the profile's and the source's text stays text") {
  const KernelProfile profile = of(replaced(table, "stall_lg", "stall_<b id=reason>"));
  const QuotedFiles files{{{"k.cu", {"/a/\"><b id=path>/k.cu", {"", "", "", "x = a<b id=code>;"}}}}};
  const ReportedKernel shown{.analysis = &analysis, .profile = &profile, .files = &files};
  const std::string page = report_html({&shown, 1}, "");
  CHECK(contains(page, "1300 samples from 1 launch"));
  CHECK(contains(page, "long_scoreboard 98%; waits for <a href=# data-row=1>line 4</a> and 2 more"));
  CHECK(contains(page, "x = a&#60;b id=code&#62;;"));
  CHECK(contains(page, "data-source=4"));
  CHECK(!contains(page, "<b id"));
}

}  // namespace
}  // namespace warpsmith
