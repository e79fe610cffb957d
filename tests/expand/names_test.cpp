// Register mappings, and finding and renaming what mappings define.
#include "core/expand/names.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "server/host/files.hpp"
#include "tests/expand/expansion.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

std::string registers(const std::string& lines) {
  return "<REGISTER_MAPPING>\n" + lines + "\n</REGISTER_MAPPING>\n";
}

// "name=number", "name~pool" or "name?", then "[bank]" and "/size of its vector"; then "stem>name".
std::string mapped(const std::string& lines) {
  const Expansion expansion = expand_text(registers(lines));
  const RegisterScope& scope = expansion.mappings.shared;
  std::string out = faults_of(expansion);
  for (const Variable& variable : scope.variables) {
    out += variable.name.view();
    out += variable.number      ? "=" + std::to_string(*variable.number)
           : variable.pool >= 0 ? "~" + std::to_string(variable.pool)
                                : "?";
    if (variable.bank) out += "[" + std::to_string(*variable.bank) + "]";
    out += variable.vector >= 0 ? "/" + std::to_string(variable.vector_size) + " " : " ";
  }
  for (const VectorAlias& alias : scope.aliases) {
    out.append(alias.name.view()).append(">").append(scope.variables[alias.variable].name.view()).append(" ");
  }
  return out;
}

// Renames the name at the first place where the top-level file reads `at`, and gives all files.
std::string renamed(const std::string& text, const std::string& at, const std::string& name,
                    const Files& files = {}) {
  const Expansion expansion = expand_text(text, files);
  const std::vector<MappedName> names = index_names(expansion);
  const MappedName* found = name_at(names, 0, text.find(at));
  if (found == nullptr) return "no name";
  std::vector<std::vector<TextEdit>> edits(expansion.map.files().size());
  for (const FileEdit& edit : rename_name(expansion, names, *found, name))
    edits[edit.file].push_back(edit.edit);
  std::string out;
  for (size_t file = 0; file < edits.size(); ++file)
    out += apply_edits(expansion.map.files()[file].text, edits[file]);
  return out;
}

}  // namespace

TEST_CASE("a kernel with too many names is refused, with one error") {
  std::string lines;
  for (int line = 0; line < 100; ++line) lines += "auto ~ t" + std::to_string(line) + "_<0-199>\n";
  const Expansion expansion = expand_text(registers(lines) + "MOV t99_0, RZ;\n");
  CHECK(faults_of(expansion) == "top/main.sass:83: bad-mapping: a kernel may have 16384 register names\n");
  CHECK(!expansion.complete);
}

TEST_CASE("the three signs of a register mapping") {
  CHECK(mapped("6, 4, 9 : p, q, r // fixed") == "p=6 q=4 r=9 ");
  CHECK(mapped("7 = tmp, carry,") == "tmp=7 carry=7 ");
  CHECK(mapped("8-15 ~ slot[2], k<1|4>\n0-1 ~ z<09 - 10>b[1]") == "slot~0[2] k1~0 k4~0 z09b~1[1] z10b~1[1] ");
  CHECK(mapped("4-6 : at_<x|y|2>") == "at_x=4/3 at_y=5/3 at_2=6/3 at_>at_x ");
}

TEST_CASE("a stem names the first vector of its expansion") {
  CHECK(mapped("0-3 : v<0-3>") == "v0=0/4 v1=1/4 v2=2/4 v3=3/4 v>v0 ");
  CHECK(mapped("1-3 : a<1-3>b") == "a1b=1/3 a2b=2/3 a3b=3/3 ab>a2b ");
  CHECK(mapped("0-1 : a<0-1>\n5 = a") == "a0=0/2 a1=1/2 a=5 ");
  CHECK(contains(mapped("2,3,9,8 : a<0-3>\n4-5 : a<4-5>"), "a>a4"));
}

TEST_CASE("registers and vectors need no numbers") {
  CHECK(mapped("auto ~ t<0-1>\nauto : v<0-1>, n, w<0-1>") == "t0? t1? v0?/2 v1?/2 n? w0?/2 w1?/2 v>v0 w>w0 ");
}

TEST_CASE("bad register mappings") {
  for (const auto& [line, message] :
       std::vector<std::pair<std::string, std::string>>{{"0-1 : a, b, c", "3 names need more than these 2"},
                                                        {"0,0 ~ a, b", "2 names need more than these 1"},
                                                        {"0-1 = a", "takes one number"},
                                                        {"x : a", "'x' is no number"},
                                                        {"5-2 : a", "does not ascend"},
                                                        {"255 : a", "highest register is 254"},
                                                        {"0 : a<b-c>", "'b-c' is no number"},
                                                        {"0 : a b", "'a b' is no name"},
                                                        {"0-1 : a, a", "'a' is defined twice"},
                                                        {"auto ~ a<0-999999>", "too many names"},
                                                        {"0 : a[1]", "has no effect"},
                                                        {"a, b", "a mapping has numbers"}}) {
    CAPTURE(line);
    CHECK(mapped(line).starts_with("top/main.sass:2: bad-mapping"));
    CHECK(contains(mapped(line), message));
  }
}

TEST_CASE("renaming a register takes its family along, through includes") {
  const auto text = [](const std::string& v) {
    return registers("0-3 : " + v + "<0-3>b\n4 : n") + "LDS.128 " + v +
           "b, [n]; // v0b\n<INCLUDE file=\"a\"/>\n";
  };
  for (const char* name : {"w", "wb"}) {
    CHECK(renamed(text("v"), "vb,", name, {{"a", "MOV n, v2b.reuse;"}}) ==
          (name[1] == 0 ? registers("0-3 : w<0-3>\n4 : n") +
                              "LDS.128 w, [n]; // v0b\n<INCLUDE file=\"a\"/>\nMOV n, w2.reuse;"
                        : text("w") + "MOV n, w2b.reuse;"));
  }
  CHECK(renamed(registers("0-1 : a<0-1>") + "MOV a1, a0;", "a1,", "sum1") ==
        registers("0-1 : sum<0-1>") + "MOV sum1, sum0;");
}

TEST_CASE("a register may be called like a space or a modifier") {
  CHECK(renamed(registers("0-1 : c, X") + "IADD.X X, c, c[0x0][0x8];", "c, c[", "d") ==
        registers("0-1 : d, X") + "IADD.X X, d, c[0x0][0x8];");
}

TEST_CASE("renaming a constant reaches expressions and the branches that Perl did not take") {
  const auto text = [](const std::string& n) {
    return "<CONSTANT_MAPPING>\n" + n + "[0] : 1\n" + n + "[1] : 2\nk : 4x<" + n +
           "[1]>\n</CONSTANT_MAPPING>\n" + "MOV a, 4x<" + n +
           "[0] + k>;\n[+ my $n; $n ? q{\n--:-:-:-:1 MOV a, " + n + "[1];\n} : '' +]";
  };
  CHECK(renamed(text("n"), "n[0] +", "rows") == text("rows"));
}

TEST_CASE("a rename that cannot be complete is refused") {
  const std::string text = registers("0-2 : a<0-1>, b") + "[+ \"MOV a${\\ 1}, b;\\n\" +]";
  CHECK_THROWS_WITH_AS(renamed(text, "a<", "x"),
                       "Perl or a constant puts 'a1' together, so it must be renamed by hand", Error);
  CHECK_THROWS_WITH_AS(renamed(text, "b\n", "a0"), "'a0' is taken", Error);
  CHECK_THROWS_AS(renamed(text, "b\n", "R1"), Error);
  CHECK_THROWS_AS(renamed(text, "b\n", "1 x"), Error);
  CHECK(contains(renamed(text, "b\n", "x"), "}, x;"));
  CHECK_THROWS_AS(renamed(registers("[+ 1 ? q{\n 0 = t\n} : q{\n 1 = t\n} +]"), "t\n}", "u"), Error);
}

TEST_CASE("looking up one place finds what the index has there") {
  const std::string source =
      "<CONSTANT_MAPPING>\n  base : 0x10\n  next : 4x<base + 1>\n  tmp2 : acc1\n</CONSTANT_MAPPING>\n" +
      registers("0-3 : acc<0-3>\nauto : dst[0], dst[1], tid\nP auto : more") +
      ".kernel one\n@more LDS.128 acc, [tid + 4x<base>]; // acc0\nMOV dst[0], tmp2;MOV dst[1], next;\n"
      "<CODE>\nmy $idle = 'FADD acc2, acc3, tid;';\njoin '', map \"FMUL acc$_, acc0, tid;\\n\", "
      "1..2;\n</CODE>\n"
      ".kernel two\n" +
      registers("8 : own") + "MOV own, [+ 'tid' +];\nIADD3 own, own, base, acc3;";
  for (const std::string& text :
       {source, read_file(source_path("docs/examples/sgemm.sass")).substr(0, 6000)}) {
    const Expansion expansion = expand_text(text);
    const std::vector<MappedName> names = index_names(expansion);
    CHECK(defined_names(expansion).size() == names.size());
    int places = 0;
    for (uint32_t offset = 0; offset <= text.size(); ++offset) {
      const MappedName* indexed = name_at(names, 0, offset);
      const std::optional<MappedName> found = look_up_name(expansion, 0, offset);
      INFO(text.substr(0, offset));
      REQUIRE((found ? found->name + '=' + found->value : "") ==
              (indexed ? indexed->name + '=' + indexed->value : ""));
      if (!found) continue;
      CHECK(found->definition == indexed->definition);
      ++places;
    }
    CHECK(places > 50);
  }
}
