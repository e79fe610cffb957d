// A rename keeps the assembled bytes, or is refused.
#include <doctest/doctest.h>

#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

struct Renamer {
  Client client;

  std::string bytes(const std::string& name) {
    const Value result = client.command("assemble", name, R"(, "output": "out.cubin")");
    REQUIRE_MESSAGE(result["ok"].text() == "true", result["message"].text());
    return read_file(result["output"].text());
  }
  std::string file(const std::string& name) const { return read_file(client.path(name)); }
};

std::string parent(const std::string& kernel, const std::string& number, const std::string& include) {
  return ".arch sm_90\n.kernel " + kernel + "\n<REGISTER_MAPPING>\n  " + number +
         " : count\n</REGISTER_MAPPING>\nMOV count, 0x4;\nagain:\n<INCLUDE file=\"" + include +
         "\"/>\nEXIT;\n";
}

const std::string loop_end =
    "IADD3 count, count, -0x1, RZ;\nISETP.NE.AND P0, PT, count, RZ, PT;\n@P0 BRA again;\n";

TEST_CASE_FIXTURE(Renamer, "a name that is also a key of Perl keeps the code") {
  client.open("a.sass", read_source("tests/server/rename-perl-key.sass"));
  const std::string before = bytes("a.sass");
  client.rename("a.sass", "MOV to|tal", "sum");
  CHECK(contains(client.text("a.sass"), "MOV sum, RZ"));
  CHECK((bytes("a.sass") == before));
}

TEST_CASE_FIXTURE(Renamer, "a name that would change the code is refused") {
  client.open("a.sass", read_source("tests/server/rename-reserved.sass"));
  CHECK_THROWS_WITH(client.rename("a.sass", "aga|in:", "kernel_start"),
                    doctest::Contains("would change the code"));
  CHECK_THROWS_WITH(client.rename("a.sass", "fir|st :", "k"), doctest::Contains("would change the code"));
  const std::string before = bytes("a.sass");
  client.rename("a.sass", "fir|st :", "limit");
  CHECK((bytes("a.sass") == before));
}

TEST_CASE_FIXTURE(Renamer, "a rename covers every parent of a shared include") {
  client.write("end.inc", loop_end);
  client.write("deep/middle.h", "<INCLUDE file=\"../end.inc\"/>\n");
  client.write("deep/b.nvsass", parent("b", "9", "middle.h"));
  client.write("apart/end.inc", loop_end);
  client.write("apart/c.sass", parent("c", "5", "end.inc"));
  client.open("a.sass", parent("a", "4", "end.inc"));
  const std::string before = bytes("a.sass") + bytes("deep/b.nvsass");
  client.rename("a.sass", "MOV cou|nt", "left");
  client.rename("a.sass", "aga|in:", "top");
  const auto renamed = [](const std::string& text) {
    return replaced(replaced(text, "count", "left"), "again", "top");
  };
  CHECK(file("end.inc") == renamed(loop_end));
  CHECK(file("deep/b.nvsass") == renamed(parent("b", "9", "middle.h")));
  CHECK(file("apart/c.sass") == parent("c", "5", "end.inc"));
  CHECK((bytes("a.sass") + bytes("deep/b.nvsass") == before));
}

TEST_CASE_FIXTURE(Renamer, "a family that an include defines is renamed in each parent") {
  const auto user = [](const std::string& name) {
    return ".arch sm_90\n.kernel k\n<INCLUDE file=\"map.inc\"/>\nMOV " + name + ", RZ;\nEXIT;\n";
  };
  client.write("map.inc", "<REGISTER_MAPPING>\n  4-7 : v<0-3>\n</REGISTER_MAPPING>\n");
  client.write("b.sass", user("v3"));
  client.open("a.sass", user("v1"));
  client.rename("a.sass", "MOV v|1", "w1");
  CHECK(file("b.sass") == user("w3"));
}

TEST_CASE_FIXTURE(Renamer, "a name that another parent has taken is refused") {
  client.write("end.inc", loop_end);
  client.write("b.sass", replaced(parent("b", "9", "end.inc"), "EXIT;", "top:\nEXIT;"));
  client.open("a.sass", parent("a", "4", "end.inc"));
  CHECK_THROWS_WITH(client.rename("a.sass", "aga|in:", "top"), doctest::Contains("b.sass"));
}

TEST_CASE_FIXTURE(Renamer, "names that Perl spells out are renamed, also in a branch that it does not take") {
  const std::string source = R"(.arch sm_90
.kernel k
<REGISTER_MAPPING>
  4 : count
</REGISTER_MAPPING>
LOOP:
<CODE>
  my ($register, $fast) = ('count', 0);
  my $out = "MOV $register, RZ;\n";
  $out .= "--:-:-:Y:5  \@P1 BRA LOOP;\n" if $fast;
  $out . "--:-:-:Y:5  \@P0 BRA LOOP;\n";
</CODE>
EXIT;
)";
  client.open("a.sass", source);
  client.rename("a.sass", "LO|OP:", "AGAIN");
  client.rename("a.sass", "P0 BRA AG|AIN", "TOP");
  client.rename("a.sass", ": cou|nt", "left");
  CHECK(client.text("a.sass") == replaced(replaced(source, "LOOP", "TOP"), "count", "left"));
  client.open("b.sass", ".arch sm_90\nL1:\n[+ 'BRA L' . 1 . ';' +]\n");
  CHECK_THROWS_WITH(client.rename("b.sass", "L|1:", "top"), doctest::Contains("puts 'L1' together"));
}

}  // namespace
}  // namespace warpsmith::test
