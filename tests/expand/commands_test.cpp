// `pre`, `test` and maxas's command lines.
#include <doctest/doctest.h>

#include "core/cubin/cubin.hpp"
#include "server/cli/frame.hpp"
#include "server/cli/maxas.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

std::string translated(std::vector<std::string> arguments) {
  std::string line;
  for (const std::string& argument : translate_maxas_arguments(std::move(arguments))) line += argument + " ";
  return line;
}

const std::string template_source = R"(.kernel k
.param n 4
.shared 64
<REGISTER_MAPPING>
  auto : v<0-3>
  8-11 ~ tid, sum
  12 = count
</REGISTER_MAPPING>
S2R tid, SR_TID.X;
LDC count, n;
again:
<SCHEDULE_BLOCK>
LDS.128 v, [tid + 4x<4>];
FMUL sum, v0, v0;
[+ our $last; join '', map { "FFMA sum, v0, v$_, sum;\n" } 1 .. $last +]
ISETP.NE.AND P0, PT, count, RZ, PT;
</SCHEDULE_BLOCK>
STS [tid], sum;
@P0 BRA again;
EXIT;
)";

// A pair in braces, and a blank before each `;`.
const std::string listing = R"(	code for sm_50
		Function : k
                                                                 /* 0x001fc400fe0007f6 */
        /*0008*/                   MOV R1, c[0x0][0x20] ;        /* 0x4c98078000870001 */
        /*0010*/         {         FADD R0, R4, R8 ;             /* 0x5c58000000870400 */
        /*0018*/                   STS [RZ], R1         }
                                                                 /* 0xef5c00000007ff01 */
                                                                 /* 0x001f8000ffe007ff */
        /*0028*/                   EXIT ;                        /* 0xe30000000007000f */
        /*0030*/                   BRA 0x30 ;                    /* 0xe2400fffff87000f */
        /*0038*/                   NOP;                          /* 0x50b0000000070f00 */
)";

}  // namespace

TEST_CASE("maxas's command lines become ours") {
  CHECK(
      translated({"-i", "-w", "-k", "f", "-n", "-Dtype", "h", "-DD", "-1", "a.sass", "a.cubin", "b.cubin"}) ==
      "insert --no-warnings -k f --noreuse -D type=h -D D=-1 a.sass a.cubin -o b.cubin ");
  CHECK(translated({"--Pre", "-Dx", "1", "--debug", "a.sass"}) == "pre -D x=1 --debug a.sass ");
  CHECK(translated({"--test", "-r", "-A", "a.cubin"}) == "test --reg --all a.cubin ");
  CHECK(translated({"-v"}) == "--version ");
  CHECK(translated({"insert", "-k", "f"}) == "insert -k f ");
  CHECK(translated({"--help"}) == "--help ");
  CHECK_THROWS_AS(translated({"-i", "a.sass"}), UsageError);
  CHECK_THROWS_AS(translated({"-l", "-x", "a.cubin"}), UsageError);
  CHECK_THROWS_AS(translated({"-p", "a.sass", "-Dx"}), UsageError);
}

TEST_CASE("maxas defect: -e and then -i leave a cubin as it was, attributes included") {
  const TemporaryFolder folder;
  const std::string original = read_source("tests/fixtures/moves.sm_50.cubin");
  write_file(folder.path("a.cubin"), original);
  CHECK(contains(run_warpsmith({"-l", folder.path("a.cubin")}).output, "shuffle"));
  REQUIRE(run_warpsmith({"-e", "-k", "shuffle", folder.path("a.cubin"), folder.path("a.sass")}).succeeded());
  REQUIRE(run_warpsmith({"-i", folder.path("a.sass"), folder.path("a.cubin")}).succeeded());
  CHECK((read_file(folder.path("a.cubin")) == original));
  const std::string first = run_warpsmith({"-e", folder.path("a.cubin")}).output;
  CHECK(contains(first, ".kernel calls"));
  CHECK(!contains(first, ".kernel divide"));
}

TEST_CASE("maxas defect: an insert updates both records of the register count") {
  const TemporaryFolder folder;
  write_file(folder.path("a.sass"), "# Kernel: add\n--:-:-:-:1 MOV R77, RZ;\n--:-:-:-:5 EXIT;\n");
  REQUIRE(run_warpsmith(
              {"-i", folder.path("a.sass"), source_path("tests/fixtures/add.sm_50.cubin"), folder.path("b")})
              .succeeded());
  const std::string bytes = read_file(folder.path("b"));
  CHECK(Cubin(bytes).kernels()[0].registers == 78);
  const size_t record = bytes.find(std::string("\x04\x2f\x08\0", 4));  // EIATTR_REGCOUNT: symbol, count
  CHECK(bytes.at(record + 8) == 78);
}

TEST_CASE("the output of pre assembles by itself to the same bytes") {
  for (const std::string arch : {"sm_50", "sm_75", "sm_90", "sm_120"}) {
    CAPTURE(arch);
    const std::string source = ".arch " + arch + "\n" + template_source;
    const ProcessResult pre = run_warpsmith({"pre", "-", "-D", "last=3", "--debug"}, source);
    CAPTURE(pre.errors);
    REQUIRE(pre.succeeded());
    CHECK(contains(pre.output, "v3, sum;"));
    CHECK(!contains(pre.output, "SCHEDULE_BLOCK>"));
    CHECK((assemble_text(pre.output) == assemble_text("[- our $last = 3 -]" + source)));
  }
}

TEST_CASE("pre does not overwrite its source") {
  const TemporaryFolder folder;
  write_file(folder.path("a.sass"), "EXIT;\n");
  CHECK(run_warpsmith({"-p", folder.path("a.sass"), folder.path("./a.sass")}).status == 1);
  CHECK(read_file(folder.path("a.sass")) == "EXIT;\n");
}

TEST_CASE("test passes compiler output") {
  for (const char* arch : {"50", "80", "90", "120"}) {
    const ProcessResult result =
        run_warpsmith({"test", source_path(std::string("tests/fixtures/moves.sm_") + arch + ".cubin")});
    CAPTURE(result.output);
    CHECK(result.succeeded());
    CHECK(contains(result.output, "Fail: 0"));
  }
}

TEST_CASE("maxas defect: test and -s read every instruction of today's listings") {
  const ProcessResult result = run_warpsmith({"-t", "-r", "-a", "-"}, listing);
  CAPTURE(result.output);
  CHECK(contains(result.output, "PASS     0x0018  STS [RZ], R1;"));
  CHECK(contains(result.output, "CONFLICT 0x0010  FADD R0, R4, R8;"));
  CHECK(contains(result.output, "Fail: 0"));
  CHECK(contains(run_warpsmith({"-s", "-"}, listing).output, "STS [RZ], R1;"));
}

TEST_CASE("test fails a line whose text does not give its bits") {
  std::string edited = listing;
  edited.replace(edited.find("R4, R8"), 6, "R5, R8");
  const ProcessResult result = run_warpsmith({"test", "-"}, edited);
  CHECK(result.status == 1);
  CHECK(contains(result.output, "FAIL     0x0010  FADD R0, R5, R8;  differs in the bits 0x100\n"));
  CHECK(run_warpsmith({"test", "-"}, "EXIT;\n").status == 1);
}
