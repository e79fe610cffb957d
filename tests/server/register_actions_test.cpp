// Naming and renumbering values from an editor.
#include <doctest/doctest.h>

#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"
#include "tests/support/sources.hpp"
#include "tools/naming/same_dataflow.hpp"

namespace warpsmith::test {
namespace {

struct Editor {
  Client client;
  std::string before;

  void open(const std::string& text) { client.open("a.sass", before = text); }
  const std::string& text() const { return client.text("a.sass"); }
  bool has_conflict() const { return std::ranges::count(build_text(text()).codes(), "bank-conflict") != 0; }
  void check_same_values() {
    INFO(text());
    CHECK(client.errors("a.sass") == "");
    CHECK(dataflow_difference(build_text(before).kernel(), build_text(text()).kernel()) == "");
  }
};

std::string kernel(const std::string& lines) {
  return ".arch sm_90\n.reuse_flags written\n.kernel k\n.shared 64\n" + lines + "--:-:-:-:5 EXIT;\n";
}

// R2 holds two values, and the first is in the bank of R0.
const std::string two_values = kernel(R"(--:-:1:-:2 S2R R0, SR_TID.X;
--:-:2:-:2 S2R R2, SR_TID.Y;
03:-:-:-:5 FMUL R3, R0, R2;
--:-:-:-:5 IADD3 R2, R3, 0x1, RZ;
--:-:-:-:5 ISETP.NE.AND P0, PT, R2, RZ, PT;
--:-:-:Y:d NOP;
--:-:-:-:1 @P0 STS [R0], R2;
)");

TEST_CASE_FIXTURE(Editor, "a bank conflict is mended by renumbering one value") {
  open(two_values);
  REQUIRE(has_conflict());
  client.apply_action("a.sass", "FM|UL", "for the life of this value");
  CHECK_FALSE(has_conflict());
  CHECK(contains(text(), "IADD3 R2, R3"));
  check_same_values();
}

TEST_CASE_FIXTURE(Editor, "with no register free, two values change places") {
  open(kernel(R"(.registers 6
--:-:1:-:2 S2R R0, SR_TID.X;
--:-:1:-:2 S2R R1, SR_TID.Y;
--:-:1:-:2 S2R R2, SR_TID.Z;
--:-:1:-:2 S2R R3, SR_LANEID;
01:-:-:-:5 FMUL R0, R0, R2;
--:-:-:-:1 STS [R1], R0;
--:-:-:-:1 STS [R3], R2;
)"));
  client.apply_action("a.sass", "FM|UL", "and what is there as");
  CHECK_FALSE(has_conflict());
  CHECK_FALSE(contains(text(), "R4"));
  check_same_values();
}

TEST_CASE_FIXTURE(Editor, "a value that a vector pins is copied outside the loop") {
  open(kernel(R"(--:-:1:-:2 LDS.128 R4, [RZ];
loop:
01:-:-:-:5 FMUL R4, R4, R6;
--:-:-:Y:d FSETP.GT.AND P0, PT, R4, 1, PT;
--:-:-:-:5 @P0 BRA loop;
--:-:-:-:1 STS.64 [RZ], R4;
)"));
  client.apply_action("a.sass", "FM|UL", "with a copy outside the loop");
  INFO(text());
  CHECK(client.errors("a.sass") == "");
  CHECK_FALSE(has_conflict());
  CHECK(contains(text(), "[RZ];\n           MOV R1, R4;\nloop:\n01:-:-:-:5 FMUL R1, R1, R6;"));
  CHECK(contains(text(), "BRA loop;\n           MOV R4, R1;\n--:-:-:-:1 STS.64 [RZ], R4;"));
}

TEST_CASE_FIXTURE(Editor, "a conflict between names with fixed numbers is mended too") {
  open(two_values);
  client.rename("a.sass", "FMUL R3, R|0", "x");
  client.rename("a.sass", "x, R|2", "y");
  client.apply_action("a.sass", "FM|UL", "Renumber");
  CHECK_FALSE(has_conflict());
  check_same_values();
}

TEST_CASE_FIXTURE(Editor, "rename gives one value of a register another number") {
  open(two_values);
  client.rename("a.sass", "S2R R|2", "R9");
  CHECK(text() == replaced(replaced(before, "S2R R2", "S2R R9"), "R0, R2", "R0, R9"));
  client.rename("a.sass", "@P|0", "P3");
  CHECK(contains(text(), "ISETP.NE.AND P3"));
  check_same_values();
  CHECK_THROWS_WITH(client.rename("a.sass", "S2R R|9", "R0"),
                    doctest::Contains("R0 still holds the value from line 5"));
  CHECK_THROWS_WITH(client.rename("a.sass", "S2R R|9", "UR4"), doctest::Contains("another kind of register"));
  CHECK_THROWS_WITH(client.rename("a.sass", "S2R R|9", "R254"), doctest::Contains("too-many-registers"));
}

TEST_CASE_FIXTURE(Editor, "rename refuses what the hardware or the convention fixes") {
  open(kernel("--:-:1:-:2 LDC R1, c[0x0][0x28];\n--:-:1:-:2 LDS.64 R4, [RZ];\n01:-:-:-:1 STS [R1], R5;\n"));
  CHECK_THROWS_WITH(client.rename("a.sass", "LDC R|1", "R8"), doctest::Contains("the stack pointer"));
  CHECK_THROWS_WITH(client.rename("a.sass", "], R|5", "R8"),
                    doctest::Contains("must start at a multiple of 2"));
  client.rename("a.sass", "], R|5", "R9");
  CHECK(contains(text(), "LDS.64 R8"));
  check_same_values();
}

TEST_CASE_FIXTURE(Editor, "rename gives one value a name, and keeps the bytes") {
  open(two_values);
  client.rename("a.sass", "S2R R|2", "row");
  client.rename("a.sass", "@P|0", "wanted");
  client.rename("a.sass", "@wan|ted", "stores");
  CHECK(
      contains(text(), "<REGISTER_MAPPING>\n          2 : row\n        P 0 : stores\n</REGISTER_MAPPING>\n"));
  CHECK(contains(text(), "FMUL R3, R0, row;"));
  CHECK(contains(text(), "@stores STS [R0], R2;"));
  CHECK((assemble_text(text()) == assemble_text(before)));
  CHECK_THROWS_WITH(client.rename("a.sass", "FMUL R|3", "row"),
                    doctest::Contains("already means something else"));
  CHECK_THROWS_WITH(client.rename("a.sass", "FMUL R|3", "2x"), doctest::Contains("is no name"));
}

TEST_CASE_FIXTURE(Editor, "an action names the values of a kernel") {
  open(two_values);
  CHECK_THROWS(client.apply_action("a.sass", "IAD|D3", "Name the values"));
  client.apply_action("a.sass", ".ker|nel", "Name the values of this kernel");
  CHECK(contains(text(), "FMUL product, tid_x, tid_y;"));
  CHECK_FALSE(contains(text(), ":-:"));
  CHECK_FALSE(has_conflict());
  check_same_values();
}

TEST_CASE_FIXTURE(
    Editor, "an action names the values of a selection, and those that reach beyond keep their numbers") {
  open(two_values);
  const std::string range = client.range("a.sass", before.find("--:-:2:"), before.find("--:-:-:-:5 IADD3"));
  const Value actions = client.about("textDocument/codeAction", "a.sass",
                                     R"(, "context": {"only": ["refactor"]}, "range": )" + range);
  REQUIRE(actions.column("title") == "Name the values in these lines");
  client.apply(actions.items()[0]["edit"]);
  for (const char* part : {"auto : tid_y\n", "0 : tid_x\n", "3 : product\n", "--:-:1:-:2 S2R tid_x",
                           "\n FMUL product, tid_x, tid_y;", "IADD3 R2, product"})
    CHECK_MESSAGE(contains(text(), part), text());
  check_same_values();
}

}  // namespace
}  // namespace warpsmith::test
