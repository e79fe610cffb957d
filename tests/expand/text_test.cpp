// Includes, comments, constants, scaled expressions and macros.
#include <doctest/doctest.h>

#include <random>

#include "core/expand/arithmetic.hpp"
#include "server/host/perl.hpp"
#include "tests/expand/expansion.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

std::string constants(const std::string& lines) {
  return "<CONSTANT_MAPPING>\n" + lines + "\n</CONSTANT_MAPPING>\n";
}

}  // namespace

TEST_CASE("compiler output needs no expansion") {
  CHECK(!needs_expansion("// copy<float>\nLDS R0, [-0x8];\nIMAD.LO R0;\n<SCHEDULE_BLOCK>\n// in [-1, 1]\n"));
  CHECK(!needs_expansion("[----:B------:R-:W-:-:S01] NOP;"));
  for (const char* text :
       {"4x<1>", "<CODE2>", "[+1+]", "[- x -]", "XMAD.S16.U16.LO2C a", "<INCLUDE", "<COMMENT>"}) {
    CHECK(needs_expansion(text));
  }
}

TEST_CASE("an include is looked for as written, beside the top-level file, and beside its includer") {
  const Expansion expansion =
      expand_text("<INCLUDE file=\"lib/a.sass\"/>\n  <INCLUDE file=\"gone/b.sass\">\nend\n",
                  {{"lib/a.sass", "a\n<INCLUDE file=\"c.sass\" />\n"},
                   {"lib/c.sass",
                    "\xEF\xBB\xBF"
                    "c"},
                   {"top/b.sass", "b"}});
  CHECK(expansion.text() == "a\nc\nb\nend\n");
  CHECK(expansion.includes.size() == 3);
  CHECK(describe(expansion, origin_of(expansion, "c").location) == "lib/c.sass:1: c");
  CHECK(describe(expansion, origin_of(expansion, "end").location) == "top/main.sass:3: end");
}

TEST_CASE("a bad include is an error at its tag") {
  CHECK(faults_of(expand_text("\n<INCLUDE file=\"a\"/>")) ==
        "top/main.sass:2: bad-include: there is no file 'a' or 'top/a'\n");
  CHECK(faults_of(expand_text("<INCLUDE file=\"a\"/>", {{"a", "<INCLUDE file=\"a\"/>"}})) ==
        "a:1: bad-include: 'a' includes itself\n");
  CHECK(contains(faults_of(expand_text("<INCLUDE a.sass>")), "an include reads"));
}

TEST_CASE("includes that multiply are refused") {
  for (const std::string& leaf : {std::string(), std::string(1 << 20, 'x')}) {
    Files files{{"30", leaf}};
    for (int level = 0; level < 30; ++level) {
      const std::string tag = "<INCLUDE file=\"" + std::to_string(level + 1) + "\"/>\n";
      files[std::to_string(level)] = tag + tag;
    }
    const Expansion expansion = expand_text("<INCLUDE file=\"0\"/>", files);
    CHECK(contains(faults_of(expansion), "expansion-limit"));
    CHECK(!expansion.complete);
  }
}

TEST_CASE("a block may open in one file and close in another") {
  const Expansion expansion =
      expand_text("a\n<INCLUDE file=\"open\"/>\n[+ die +]\n</COMMENT>\nb\n", {{"open", "<COMMENT>\n"}});
  CHECK(expansion.text() == "a\nb\n");
  CHECK(faults_of(expand_text("\n<COMMENT> x </COMMENT>\n")) ==
        "top/main.sass:2: unclosed-block: no later line starts with </COMMENT>\n");
}

TEST_CASE("constants replace whole tokens, in one pass, wherever they are defined") {
  const Expansion expansion = expand_text(
      "MOV.w a, dst[1], dst, dst[2], rowsx, b; // rows\n" +
      constants("dst[1] : c[0x0][0x144] // high\n w : 32\n w : 64\n b : rows\n rows : (8*4) : rest"));
  CHECK(lines_of(expansion) == "MOV.64 a, c[0x0][0x144], dst, dst[2], rowsx, rows; // rows\n");
  CHECK(describe(expansion, origin_of(expansion, "c[0x0][0x144]").location) == "top/main.sass:1: dst[1]");
}

TEST_CASE("each kernel has its own constants, and those before the first kernel") {
  CHECK(lines_of(expand_text(constants("a : 1\nb : 2") + ".kernel x\n" + constants("a : 3") +
                             "a b\n.kernel y\na b\n")) == ".kernel x\n3 2\n.kernel y\n1 2\n");
}

TEST_CASE("plain scaled expressions need no Perl") {
  const Expansion expansion = expand(
      {"", constants("rows : 1+2") + "4x<3*8 + 1> -2X<010> 4x<rows*2> 2x<3/2> 1x<$n << 0x2>; 4x<prose>"},
      {.defines = {{"n", "3"}}});
  CHECK(faults_of(expansion) == "");
  CHECK(lines_of(expansion) == "100 -20 20 3 12; 4x<prose>\n");
}

TEST_CASE("maxas defect: a scaled expression as the text of a constant sees other constants") {
  CHECK(lines_of(expand_text(constants("rows : 8\nsize : 4x<rows>") + "size 2x<size + 1>")) == "32 66\n");
}

TEST_CASE("maxas defect: an expression that makes no sense is an error, not 0") {
  const auto fault = [](const std::string& text) {
    return faults_of(expand_text(constants("rows : 8\nloop : 1x<loop>") + text));
  };
  CHECK(fault("4x<rws>") ==
        "top/main.sass:5: bad-expression: cannot evaluate 4x<rws>: 'rws' is no constant; did you mean "
        "'rows'?\n");
  CHECK(contains(fault("4x<(1 + 2>"), "main.sass:5: perl-error: syntax error"));
  CHECK(contains(fault("[- 1 -]4x<rws>"), "Bareword \"rws\""));
  CHECK(contains(fault("4x<$n>"), "-D n=VALUE"));
  CHECK(contains(fault("1x<1/2>"), "no whole number"));
  CHECK(contains(fault("4x<0-1>"), "negative"));
  CHECK(contains(fault("4x<1/0>"), "division by zero"));
  CHECK(contains(fault("4x<1;"), "no > closes it"));
  CHECK(contains(fault("loop"), "in a circle"));
}

TEST_CASE("native arithmetic agrees with Perl on seeded expressions") {
  std::mt19937 random(7);
  const std::function<std::string(int)> make = [&](int depth) -> std::string {
    const std::vector<std::string> signs = {" + ", " - ", "*", "/", " % ", " << ", " & ", " | ", " ^ ", "**"};
    if (depth == 0) return (random() % 6 == 0 ? "-" : "") + std::to_string(random() % 9);
    const std::string inner = make(depth - 1) + signs[random() % signs.size()] + make(random() % depth);
    return random() % 3 == 0 ? "(" + inner + ")" : inner;
  };
  PerlRequest request;
  while (request.snippets.size() < 1000) {
    if (const std::string text = make(3); evaluate_arithmetic(text)) request.snippets.push_back(text);
  }
  const PerlReply reply = run_perl(request);
  REQUIRE(reply.results.size() == request.snippets.size());
  for (size_t index = 0; index < reply.results.size(); ++index) {
    CAPTURE(request.snippets[index]);
    CHECK(*evaluate_arithmetic(request.snippets[index]) ==
          doctest::Approx(std::stod(reply.results[index].text)));
  }
}

TEST_CASE("the XMAD macros copy the control code and the guard") {
  const Expansion expansion = expand_text(constants("n : c[0x0][0x8]") +
                                          "01:-:-:-:1 @!P0 XMAD.LO d, a, n, c, t; FORCE\n"
                                          "next: XMAD.S16.U16.LO2 d, a, 4x<2>, c;\r\n"
                                          "XMAD.LO2C d , a,b, c ;\n"
                                          "XMAD.PSL.CLO d, a, b, c; // XMAD.LO d, a, b, c, t;\n");
  CHECK(lines_of(expansion) ==
        "01:-:-:-:1 @!P0 XMAD.MRG t, a, c[0x0][0x8].H1, RZ; FORCE\n"
        "01:-:-:-:1 @!P0 XMAD d, a, c[0x0][0x8], c;\n"
        "01:-:-:-:1 @!P0 XMAD.PSL.CBCC d, a.H1, t.H1, d;\n"
        "next: XMAD.S16.U16 d, a, 8, c;\n"
        "XMAD.S16.U16.PSL d, a.H1, 8, d;\n"
        "XMAD d, a, b, c;\n"
        "XMAD.PSL d, a, b.H1, d;\n"
        "XMAD.PSL.CLO d, a, b, c; // XMAD.LO d, a, b, c, t;\n");
  const SourceOrigin origin = origin_of(expansion, "XMAD.PSL.CBCC");
  CHECK(describe(expansion, origin.location) == "top/main.sass:4: XMAD.LO d, a, n, c, t");
  CHECK(origin.generated == "01:-:-:-:1 @!P0 XMAD.PSL.CBCC d, a.H1, t.H1, d;");
  CHECK(!origin_of(expansion, "01:-:-:-:1").editable);
}

TEST_CASE("a macro may not overwrite what it still needs") {
  CHECK(contains(faults_of(expand_text("XMAD.LO2 a, a, b, c;")), "overwrites 'a' as its operand d"));
  CHECK(contains(faults_of(expand_text("XMAD.LO d, a, b, c, c;")), "overwrites 'c' as its operand t"));
  CHECK(contains(faults_of(expand_text("XMAD.LO d, a, b, c;")), "the macro reads XMAD.LO d, a, b, c, t"));
  CHECK(faults_of(expand_text("XMAD.LO d, a, b, d, t;")) == "");
}

TEST_CASE("seeded scraps of the language expand, and map back into their files") {
  const std::vector<std::string> scraps = {"\n",
                                           "\n",
                                           "\r\n",
                                           " ",
                                           "a",
                                           "b<0-3>",
                                           ":",
                                           "~",
                                           "=",
                                           "0-3",
                                           "auto",
                                           ",",
                                           ";",
                                           "4x<",
                                           ">",
                                           "[",
                                           "]",
                                           "1",
                                           "[+",
                                           "+]",
                                           "#",
                                           "\n<CODE>",
                                           "\n</CODE>",
                                           "\n<COMMENT>",
                                           "\n</COMMENT>",
                                           "\n<CONSTANT_MAPPING>\n",
                                           "\n</CONSTANT_MAPPING>",
                                           "\n<REGISTER_MAPPING>\n",
                                           "\n</REGISTER_MAPPING>",
                                           "\n<INCLUDE file=\"i\"/>",
                                           "XMAD.LO2 a, b, 1, a;",
                                           "\n.kernel k\n",
                                           "a : 4x<2>"};
  std::mt19937 random(3);
  const auto make = [&] {
    std::string text;
    for (int count = random() % 30; count > 0; --count) text += scraps[random() % scraps.size()];
    return text;
  };
  const auto perl = [&](const PerlRequest& request) {
    PerlReply reply;
    for (const std::string& snippet : request.snippets) reply.results.push_back({false, snippet});
    return reply;
  };
  size_t outside = 0;
  for (int round = 0; round < 3000; ++round) {
    const Expansion expansion = expand({"m", make()}, {{}, [&](const std::string&) { return make(); }, perl});
    for (uint32_t at = 0; at <= expansion.text().size(); ++at) {
      const FileRange place = expansion.map.origin({at, at + static_cast<uint32_t>(random() % 9)}).location;
      outside += place.range.begin > place.range.end ||
                 place.range.end > expansion.map.files().at(place.file).text.size();
    }
  }
  CHECK(outside == 0);
}
