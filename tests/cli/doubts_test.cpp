// A doubtful hazard is an author's error, and stays a warning in what a compiler wrote.
#include <doctest/doctest.h>

#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

std::string replaced(std::string text, std::string_view part, std::string_view with) {
  REQUIRE(contains(text, part));
  return text.replace(text.find(part), part.size(), with);
}

class Prefetch {
 public:
  // The loop's first line lacks the wait for the load of the pass before.
  const std::string doubtful = read_source("tests/hazards/cases/wrong/path-prefetch.sass");
  const std::string right = replaced(doubtful, "--:-:-:-:1       FADD R5", "04:-:-:-:1       FADD R5");

  std::string path(const std::string& name) const { return folder_.path() + "/" + name; }
  int assemble(const std::string& text, const std::string& cubin = "out.cubin") const {
    return run_warpsmith({"assemble", save(text), "-o", path(cubin)}).status;
  }
  int insert(const std::string& text, const std::string& target) const {
    return run_warpsmith({"insert", save(text), path(target), "-o", path("out.cubin")}).status;
  }
  // Stands for a compiler, which knows why the hazard cannot happen.
  void compile(const std::string& text, const std::string& cubin) const {
    REQUIRE(run_warpsmith({"assemble", "--force", save(text), "-o", path(cubin)}).status == 0);
  }
  std::string extract(const std::string& cubin) const {
    return run_warpsmith({"extract", path(cubin)}).output;
  }

 private:
  std::string save(const std::string& text) const {
    write_file(path("source.sass"), text);
    return path("source.sass");
  }
  TemporaryFolder folder_;
};

TEST_CASE_FIXTURE(Prefetch, "an author's doubtful hazard is an error that a comment waives") {
  CHECK(assemble(doubtful) == 1);
  CHECK(assemble(replaced(doubtful, "// must be 04", "// allow(doubtful)")) == 0);
  CHECK(assemble(replaced(doubtful, "// must be 04", "// allow(missing-wait)")) == 0);
  CHECK(assemble(replaced(right, "04:-:-:-:5       FADD R5, R5, R4;",
                          "--:-:1:-:2 LDS R4, [RZ];\n--:-:-:-:5 FADD R5, R5, R4; // allow(doubtful)")) == 1);
}

TEST_CASE_FIXTURE(Prefetch, "in a binary it is a warning, and what is extracted builds, edited or not") {
  compile(doubtful, "compiled.cubin");
  const ProcessResult checked = run_warpsmith({"check", path("compiled.cubin")});
  CHECK(checked.status == 0);
  CHECK(contains(checked.output + checked.errors, "warning: R4 is read"));
  const std::string source = extract("compiled.cubin");
  CHECK(assemble(source) == 0);
  CHECK(assemble(replaced(source, "0x100", "0x80")) == 0);
}

TEST_CASE_FIXTURE(Prefetch, "a kernel that gets a second thread has the same marks and warnings") {
  std::string padded = doubtful;
  for (int line = 0; line < 2000; ++line) padded += "--:-:-:-:1 NOP;\n";
  compile(padded + "--:-:-:-:5 EXIT;\n", "long.cubin");
  CHECK(contains(run_warpsmith({"check", path("long.cubin")}).errors, "warning: R4 is read"));
  CHECK(assemble(replaced(extract("long.cubin"), "0x100", "0x80")) == 0);
}

TEST_CASE_FIXTURE(Prefetch, "insert accepts it only if the target has it too") {
  compile(doubtful, "doubtful.cubin");
  compile(right, "right.cubin");
  const std::string edited = replaced(doubtful, "0x100", "0x80");
  CHECK(insert(edited, "doubtful.cubin") == 0);
  CHECK(insert(edited, "right.cubin") == 1);
  CHECK(insert(replaced(extract("right.cubin"), "04:-:-:-:1", "--:-:-:-:1"), "right.cubin") == 1);
}

TEST_CASE_FIXTURE(Prefetch, "a large extraction builds as long as the kernel is unedited") {
  std::string padded = doubtful + ".kernel other\n";
  for (int line = 0; line < 17000; ++line) padded += "--:-:-:-:1 NOP;\n";
  compile(padded + "--:-:-:-:5 EXIT;\n", "large.cubin");
  const std::string source = extract("large.cubin");
  CHECK(assemble(source) == 0);
  CHECK(assemble(replaced(source, "0x100", "0x80")) == 1);
  CHECK(insert(replaced(source, "0x100", "0x80"), "large.cubin") == 0);
}

TEST_CASE_FIXTURE(Prefetch, "a source for maxas keeps building") {
  const std::string code = "--:-:1:-:1 @P0 S2R R2, SR_TID.X;\n--:-:-:-:1 @P1 MOV R2, RZ;\n--:-:-:-:5 EXIT;\n";
  CHECK(assemble("# Kernel: k\n# Arch: sm_50\n" + code) == 0);
  CHECK(assemble(".arch sm_50\n.kernel k\n" + code) == 1);
}

TEST_CASE_FIXTURE(Prefetch,
                  "maxas's reduction of halves goes into an sm_50 cubin, where its bits read as 128 wide") {
  compile(".arch sm_50\n.kernel k\n--:-:-:-:5 EXIT;\n", "stub.cubin");
  CHECK(insert("# Kernel: k\n# Arch: sm_50\n--:-:-:-:1 RED.E.ADD.F16x2.FTZ.RN [R2], R5;\n--:-:-:-:5 EXIT;\n",
               "stub.cubin") == 0);
}

}  // namespace
}  // namespace warpsmith::test
