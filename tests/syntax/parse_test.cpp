#include "core/syntax/parse.hpp"

#include <doctest/doctest.h>

#include <random>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/program/print.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/format.hpp"
#include "core/syntax/line_shapes.hpp"
#include "core/syntax/tokens.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using test::contains;

namespace {

struct Parsed {
  std::vector<ParsedPiece> pieces;
  Diagnostics diagnostics;

  const Kernel& kernel() const { return pieces.back().kernel; }
};

Parsed parse(std::string_view text) {
  Parsed parsed;
  const std::vector<Piece> pieces = cut_pieces(text);
  const std::vector<FileContext> contexts = file_contexts(pieces);
  for (size_t i = 0; i < pieces.size(); ++i) {
    parsed.pieces.push_back(parse_piece(text, pieces[i].range, 1, contexts[i], parsed.diagnostics));
  }
  return parsed;
}

// The last instruction as printed, or the first fault.
std::string reprint(const std::string& text) {
  const Parsed parsed = parse(text);
  if (!parsed.diagnostics.items.empty()) return parsed.diagnostics.items[0].message;
  return to_string(parsed.kernel().instructions.back());
}

std::string control_of(const std::string& text) {
  const Parsed parsed = parse(text);
  if (!parsed.diagnostics.items.empty()) return std::string(parsed.diagnostics.items[0].code);
  return to_string(parsed.kernel().instructions.back().control);
}

std::string format(std::string_view text) { return apply_edits(text, format_edits(text)); }

}  // namespace

TEST_CASE("every shape of operand prints as it was written") {
  for (const std::string line :
       {"FADD R0, -|R4|.reuse.H0_H0, |c[0x0][0x8]|.H1", "@!UP0 LDG.E.64 R0, desc[UR4][R2.64+-0x8]",
        "LDS R0, [R2.X4+UR5+0x10]", "FSEL R0, +INF , -QNAN , !PT", "DEPBAR.LE SB0, 0x1, {3,1}",
        "TEX R0, R2, 0x50, 2D", "HGMMA.64x8x16.F32 R4, gdesc[UR4].tnspB, RZ, !UPT, gsb0",
        "LOP R0, 0x6e.INV, 1.5.NEG, ~R3", "S2R R0, SR_TID.X", "FMUL R0, R1, -0.0 ", "LDC R0, c[0x3][R2+0x4]",
        "MOV R0, cx[UR4][0x8]", "BRA CC.EQ, loop", "IADD R4.CC, a.H1, -12",
        "FMUL R0, R1, 1.00000000000000000000e+10"}) {
    CHECK(reprint(line + ";") == line);
  }
}

TEST_CASE("spacing, case and other spellings do not matter") {
  CHECK(reprint("\t@ ! p0  mov\tr0 ,c[0X0] [0x8] ;") == "@!P0 MOV R0, c[0x0][0x8]");
  CHECK(reprint("LDS R0, [ R2 - 16 ];") == "LDS R0, [R2+-16]");
  CHECK(reprint("LDS R0, [R2-0x10];") == "LDS R0, [R2+-0x10]");
  CHECK(reprint("LDS R0, [R2 + 4 + 8];") == "LDS R0, [R2+12]");
  CHECK(reprint("LDS R0, [-0x8];") == "LDS R0, [-0x8]");
  CHECK(reprint("BRX R2 -0x40;") == "BRX R2, -0x40");
  CHECK(reprint("FADD R0, |R1.H1|, .5;") == "FADD R0, |R1|.H1, 0.5");
  CHECK(reprint("FADD R0, R1, -inf;") == "FADD R0, R1, -INF ");
  CHECK(reprint("FADD R0, R1, 1.e3;") == "FADD R0, R1, 1000");
  CHECK(reprint("FADD R0, R1, +INF .NEG.ABS;") == "FADD R0, R1, +INF .NEG.ABS");
  CHECK(reprint("CCTL.QRY1[R0+0x4];") == "CCTL.QRY1 [R0+0x4]");
  CHECK(reprint("FADD R0, R1, 0F3f800000;") == "FADD R0, R1, 0x3f800000");
  CHECK(reprint("IADD R0, R1, -0;") == "IADD R0, R1, 0");
  CHECK(reprint("MOV R0, /* one */ R1; then, as maxas allows, any text") == "MOV R0, R1");
  CHECK(reprint("\xef\xbb\xbfMOV\xc2\xa0R0, R1;\r\n") == "MOV R0, R1");
  CHECK(reprint(std::string("// \xff\xfe") + '\0' + " bytes\nEXIT;") == "EXIT");
}

TEST_CASE("a bad line gets one message that names its fault, and the next line is read") {
  const std::pair<std::string, std::string> cases[] = {
      {"MOV R0 R1;", "`,` must come before"},
      {"MOV R0,, R1;", "operand must come before"},
      {"MOV R0, ;", "operand must follow"},
      {"MOV R0, R1", "must end with `;`"},
      {"LDS R0, [R1;", "`[` is not closed"},
      {"LDS R0, [];", "before this `]`"},
      {"LDS R0, [R1 - R2];", "subtract only a number"},
      {"FADD R0, |R1, R2;", "`|` is not closed"},
      {"FADD R0, --R1, R2;", "repeated"},
      {"@P0 @P1 EXIT;", "only one guard"},
      {"@R0 EXIT;", "is a predicate"},
      {"--:-:-:-:1", "instruction is missing"},
      {"MOV R0, R1; MOV R2, R3;", "one instruction"},
      {"NOP; --:-:-:-:1 NOP;", "one instruction"},
      {"MOV R0, 0x1ffffffffffffffff;", "64 bits"},
      {"MOV R0, (R1);", "cannot stand here"},
      {"LDG. R0, [R2];", "modifier must follow"},
      {"/* open", "must end on its own line"},
      {"count = 3", "cannot stand here"},
      {".inst 12;", "one hex word"},
      {"NOP; .bits", "one hex word"},
      {"--:-:-:1 NOP;", "five fields"},
      {"40:-:-:-:1 NOP;", "up to 3f"},
      {"--:-:-:-:10 NOP;", "one hex digit"},
      {".arch sm_35", "sm_50 to sm_121"},
      {".param p", "a size in bytes"},
      {".shared -1", "one number"},
      {"</SCHEDULE_BLOCK>", "is open"},
      {"<ORDERED>", "inside a <SCHEDULE_BLOCK>"},
      {"<schedule_block>", "is no tag"},
  };
  for (const auto& bad : cases) {
    CAPTURE(bad.first);
    const Parsed parsed = parse(bad.first + "\nIADD R0, R1, R2;\n");
    REQUIRE(parsed.diagnostics.items.size() == 1);
    CHECK_MESSAGE(contains(parsed.diagnostics.items[0].message, bad.second),
                  parsed.diagnostics.items[0].message);
    CHECK(to_string(parsed.kernel().instructions.back()) == "IADD R0, R1, R2");
    CHECK(parsed.kernel().instructions.back().source.line == 2);
  }
}

TEST_CASE("seeded random lines never disturb the next, and their tokens are in order") {
  const std::vector<std::string> words = {
      "MOV",       "R0",       ",",          " ",      " ",         ";",
      "[",         "]",        "|",          "-",      "+",         "~",
      "!",         "@P0",      "--:-:-:-:1", "0x1",    "1.5",       "{",
      "}",         "/*0010*/", "/* 0x1 */",  "a:",     ".bits",     ".x",
      "\"",        "`(a)",     "4x<",        ">",      "<",         "c[0x0][0x0]",
      "(*\"a\"*)", "\xff",     "=",          ".inst",  "<ORDERED>", "<INCLUDE file=",
      "#",         "\t",       "\r",         "arch =", "....",      "/"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (size_t count = 1 + random() % 9; count > 0; --count) text += words[random() % words.size()];
    text += "\nIADD R0, R1, R2;\n";
    CAPTURE(text);
    const Parsed parsed = parse(text);
    REQUIRE(!parsed.kernel().instructions.empty());
    REQUIRE(to_string(parsed.kernel().instructions.back()) == "IADD R0, R1, R2");
    uint32_t end = 0;
    for (const Token& token : tokenize(text)) {
      REQUIRE(token.range.begin >= end);
      end = token.range.end;
    }
    REQUIRE(parse(format(text)).diagnostics.items.size() == parsed.diagnostics.items.size());
  }
}

namespace {

void require_same_nodes(const std::string& text) {
  const auto facts = [](const std::vector<Node>& nodes) {
    std::vector<std::tuple<NodeKind, uint32_t, uint32_t, uint32_t>> all;
    all.reserve(nodes.size());
    for (const Node& node : nodes)
      all.emplace_back(node.kind, node.range.begin, node.range.end, node.descendants);
    return all;
  };
  if (may_span_lines(text)) return;
  CAPTURE(text);
  Lines direct, by_shapes;
  parse_text(text, direct);
  parse_by_shapes(text, by_shapes);
  REQUIRE(facts(by_shapes.nodes) == facts(direct.nodes));
  REQUIRE(facts(by_shapes.extras) == facts(direct.extras));
}

}  // namespace

TEST_CASE("seeded random lines have the same nodes as their shapes") {
  const std::vector<std::string> words = {"MOV",
                                          "R0",
                                          "R25",
                                          "P7",
                                          "UP",
                                          "p",
                                          ",",
                                          " ",
                                          " ",
                                          " ",
                                          ";",
                                          "[",
                                          "]",
                                          "c[",
                                          "-",
                                          "|",
                                          "@",
                                          ":",
                                          "0",
                                          "9",
                                          "0x",
                                          "0X",
                                          "x",
                                          "f",
                                          "e",
                                          "A",
                                          ".",
                                          "1e5",
                                          "/*",
                                          "*/",
                                          "//",
                                          "<",
                                          ">",
                                          "3f:1:6:Y:a ",
                                          "--:-:-:-:0",
                                          "[B0:R-:W1]",
                                          "`(",
                                          ")",
                                          "{",
                                          "}",
                                          "\"",
                                          ".kernel ",
                                          ".bits ",
                                          "REG:",
                                          "<SCHEDULE_BLOCK>",
                                          "</SCHEDULE_BLOCK>",
                                          "<ORDERED>",
                                          "\n",
                                          "\n",
                                          "\n",
                                          "\n"};
  std::mt19937 random(2);
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t count = 1 + random() % 24; count > 0; --count) text += words[random() % words.size()];
    text += '\n';
    require_same_nodes(text);
  }
}

TEST_CASE("seeded random statements have the same nodes as their skeletons") {
  const auto starts =
      split("|| \t|--:-:-:-:1 |01:-:2:Y:d\t|  --:-:1:-:1  |@P0 |@!p.x |--:-:-:-:0  @!ok  |@ |@", '|');
  const auto words = split(
      "MOV XMAD.PSL R0 R25 r12.reuse RZ rz.x R1x R R. UR4 UP1 P7 P12 pt PT.a PTx u ur c c.x cx "
      "c[0x10][0x1f8] tid a_b _x "
      "A 0 129 0x1f0 0X 1.5e-30 1e e5 . .H1 .kernel Address Source Function PS REG Kernel Name In , , , + - "
      "| ! ~ [ ] [ ] "
      "@ : $ < 4x< ( \" {",
      ' ');
  const auto gaps = split("|| | |  \t|\t", '|');
  const auto ends = split(";|;|;  |; // a b|;# a: $ > |;\t// x[1] y\r|;\r|; .bits 12|; / x|| // a;", '|');
  std::mt19937 random(3);
  const auto any = [&](const std::vector<std::string_view>& all) { return all[random() % all.size()]; };
  for (int round = 0; round < 20000; ++round) {
    std::string text(any(starts));
    for (size_t count = random() % 7; count > 0; --count) text.append(any(words)).append(any(gaps));
    require_same_nodes(text.append(any(ends)) + '\n');
  }
}

TEST_CASE("a line of brackets that never close is refused, where each would be followed to its end") {
  for (const std::string opening : {"[+ ", "[-a ", "/* "}) {
    std::string text = "MOV R0, ";
    for (int count = 0; count < 40000; ++count) text += opening;
    CAPTURE(opening);
    if (opening[0] == '[') {
      CHECK_THROWS_WITH(tokenize(text), doctest::Contains("unclosed"));
    } else {
      CHECK(tokenize(text).size() > 2);
    }
  }
}

TEST_CASE("the file's evidence picks the notation") {
  CHECK(control_of("10:-:1:Y:c NOP;") == "10:-:1:Y:c");
  CHECK(control_of("-- : - : 1 : y : C NOP;") == "--:-:1:Y:c");
  CHECK(control_of("Function:k\n16:-:1:-:2 NOP;") == "10:-:2:-:2");
  CHECK(control_of("--:0:-:-:1 NOP;\n16:-:1:-:12 NOP;") == "10:-:2:-:c");
  CHECK(control_of(".kernel a\n16:-:1:-:2 NOP;\n.kernel b\n16:-:0:-:2 NOP;") == "10:-:1:-:2");
  CHECK(control_of(".notation turingas\n16:-:1:-:2 NOP;") == "10:-:2:-:2");
  CHECK(control_of("[B0---4-:R1:W0:Y:S12] NOP;") == "11:2:1:Y:c");
  CHECK(control_of("[R---:B------:R-:W-:-:S01] NOP;") == "--:-:-:-:1");
  CHECK(control_of("--:-:0:-:1 NOP;\n--:-:6:-:1 NOP;") == "mixed-notation");
  CHECK(control_of("Function:k\n1f:-:-:-:1 NOP;") == "mixed-notation");
  CHECK(control_of(".notation maxas\n--:-:0:-:1 NOP;") == "mixed-notation");
  CHECK(control_of("// --:-:0:-:1 NOP;\n--:-:6:-:1 NOP;") == "--:-:6:-:1");
}

TEST_CASE("directives describe their kernel, and the others are carried") {
  const Parsed parsed = parse(R"(.arch sm_80
.reuse_flags written
.outer "a b", 2
.kernel first
.param flag 1
.param data 8
.param block 32, 16
.shared 0x100
.registers 40
.inner x
top: NOP; .note 1, 2 .bits 0x10
end:
.arch sm_90
.kernel "second one"
.reuse_flags automatic
.inst 0x1234;
)");
  REQUIRE(parsed.diagnostics.items.empty());
  REQUIRE(parsed.pieces.size() == 3);
  CHECK(!parsed.pieces[0].has_kernel);
  CHECK(parsed.pieces[0].directives.at(0).arguments == std::vector<std::string>{"a b", "2"});
  const Kernel& first = parsed.pieces[1].kernel;
  CHECK(first.parameters->at(1).alignment == 8);
  CHECK(first.parameters->at(2).alignment == 16);
  CHECK(first.shared_bytes == 256U);
  CHECK(first.registers == 40);
  CHECK(first.reuse_written);
  CHECK(first.directives.size() == 1);
  CHECK(first.labels.at(1).index == 1);
  CHECK(first.instructions[0].annotation("note")->arguments.size() == 2);
  CHECK(low_half(*first.instructions[0].hidden_bits) == 0x10);
  CHECK(parsed.kernel().name == "second one");
  CHECK(!parsed.kernel().reuse_written);
  CHECK(low_half(parsed.kernel().instructions.at(0).word) == 0x1234);
}

TEST_CASE("an architecture holds for the kernels that follow it") {
  const auto archs = [](std::string_view text) {
    std::string names;
    for (const FileContext& context : file_contexts(cut_pieces(text)))
      names += context.arch ? context.arch->name() + ' ' : "? ";
    return names;
  };
  CHECK(archs(".kernel a\n.arch sm_80\nNOP;\n.arch sm_90\n.kernel b\nNOP;") == "sm_80 sm_90 ");
  CHECK(
      archs("Function : a\n/*0000*/ NOP;\ncode for sm_100f\nFunction : b\n.headerflags @\"EF_CUDA_SM100\"") ==
      "? sm_100f ");
  CHECK(archs(".headerflags @\"EF_CUDA_ACCELERATORS EF_CUDA_SM90\"\n.section .text.a") == "sm_90a sm_90a ");
}

TEST_CASE("schedule blocks, their order and FORCE") {
  const Parsed parsed = parse(R"(# Kernel: named
NOP;
<SCHEDULE_BLOCK>
--:-:-:-:4 MOV a, b; // FORCE
<ORDERED>
--:-:-:-:1 MOV c, d;
--:-:-:-:3 MOV e, f; FORCE
</ORDERED>
</SCHEDULE_BLOCK>
NOP; // FORCE
)");
  REQUIRE(parsed.diagnostics.items.empty());
  CHECK(parsed.kernel().name == "named");
  const ScheduleBlock& block = parsed.kernel().blocks.at(0);
  CHECK((block.span.begin == 1 && block.span.end == 4));
  CHECK((block.ordered.at(0).begin == 2 && block.ordered[0].end == 4));
  CHECK(block.forced == std::vector<uint32_t>{1, 3});
  CHECK(parse("<SCHEDULE_BLOCK>\nNOP;").diagnostics.has_errors());
}

TEST_CASE("a long kernel is read across the parts that it is parsed in") {
  std::string text = "<SCHEDULE_BLOCK>\n";
  for (int i = 0; i < 2000; ++i) text += "--:-:-:-:1  MOV R0, " + std::to_string(i) + ";\n";
  const Parsed parsed = parse(text + "</SCHEDULE_BLOCK>");
  CHECK(parsed.diagnostics.items.empty());
  CHECK(parsed.kernel().blocks.at(0).span.end == 2000);
  CHECK(parsed.kernel().instructions.back().source.line == 2001);
}

TEST_CASE("tokens have the ranges of their words") {
  const std::string text =
      "top: --:-:-:-:1 @!P0 LDS.64 v.H1, [a + 4x<n>]; // c\n<INCLUDE file=\"t.sass\"/>\n[+ 1 +]";
  std::string words;
  for (const Token& token : tokenize(text)) {
    if (token.kind != TokenKind::punctuation) words += std::string(slice(text, token.range)) + '|';
  }
  CHECK(words == "top|--:-:-:-:1|@!|P0|LDS|64|v|H1|a|4|n|// c|<INCLUDE file=|t.sass|/>|[+ 1 +]|");
}

TEST_CASE("the formatter changes only the blanks of plain source lines") {
  CHECK(format("  .param   a ,8\n  top:\n\t--:-:-:-:1 @P0   MOV\tR0 ,[R1 + 4] ;   // c  \r\nEXIT ;") ==
        ".param a, 8\ntop:\n--:-:-:-:1   @P0 MOV R0, [R1 + 4];   // c\r\n                 EXIT;");
  CHECK(format("--:-:-:-:1  MOV R0,   R1;      // c") == "--:-:-:-:1       MOV R0, R1;   // c");
  for (const std::string kept :
       {"<CODE>\n  print   x ,y;\n</CODE>\n", "[+ 1 +]  MOV  R0 ,R1;\n", "MOV  R[+ 1 +] ,R1;\n",
        "<REGISTER_MAPPING>\n  0  :  a\n</REGISTER_MAPPING>\n", "MOV  R0 , (;\n"}) {
    CHECK(format(kept) == kept);
  }
  CHECK(format_edits(test::read_source("tests/syntax/data/dual-issue-listing.sass")).empty());
  const std::string once = format(test::read_source("tests/syntax/data/triton-softmax.sass"));
  CHECK(format_edits(once).empty());
}

TEST_CASE("other languages and encodings are named") {
  const auto named = [](std::string_view text, std::string_view name) {
    return contains(foreign_text(text).value_or(""), name);
  };
  CHECK(named("$ink: #333\nbody\n  color: $ink\n", "stylesheet"));
  CHECK(named("nav\n  ul\n    margin: 0\n", "stylesheet"));
  CHECK(named("//\n// Generated\n.version 8.0\n.target sm_90\n.visible .entry k()\n{\n ret;\n}\n", "PTX"));
  CHECK(named("k:\n\ts_load_dwordx2 s[0:1], s[4:5], 0x0\n\ts_endpgm\n", "AMD"));
  CHECK(named("__global__ void k() {}\n", "CUDA C++"));
  CHECK(named(std::string_view("\xff\xfe.\0a\0", 6), "UTF-16"));
  CHECK(named(std::string_view("N\0O\0P\0;\0", 8), "UTF-16"));
  CHECK(named("// a\rNOP;\rEXIT;\r", "carriage return"));
  CHECK(!foreign_text("position: MOV R0, R1;\nEXIT;\n"));
  CHECK(!foreign_text("// .version 8.0\nEXIT;"));
  CHECK(!foreign_text(""));
}
