// The features for reading code.
#include <doctest/doctest.h>

#include "core/values/logic_table.hpp"
#include "server/ide/kernel_labels.hpp"
#include "server/ide/markdown.hpp"
#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

void check_has(const std::string& text, std::initializer_list<std::string_view> pieces) {
  for (const std::string_view piece : pieces)
    CHECK_MESSAGE(contains(text, piece), piece, " is not in ", text);
}

struct Reader {
  Client client;

  Reader() {
    client.open("a.sass", plain_source);
    client.write("tail.sass", fragment);
  }
  std::string hover(std::string_view place) { return client.hover("a.sass", place); }
  std::string spots(const std::string& feature, std::string_view place) {
    return client.spots("a.sass", client.at("textDocument/" + feature, "a.sass", place,
                                            R"(, "context": {"includeDeclaration": true})"));
  }
  void show(const std::string& text) { client.change("a.sass", 0, client.text("a.sass").size(), text); }
};

TEST_CASE_FIXTURE(Reader, "hover explains each field of a control code") {
  check_has(hover("0|3:-:-:Y:6"),
            {"barrier 1, set by line 6 (`S2R R0, SR_TID.X`)", "barrier 2, set by line 7", "**Yield**: set",
             "6 cycles", "maxas's notation"});
  check_has(hover("--:-:3:-:|2"),
            {"for no barrier", "sets barrier 3 until the result has arrived; awaited by line 13"});
  check_has(hover("--:|4:-:-:2"), {"sets barrier 4 until the sources have been read; awaited by line 16"});
}

TEST_CASE_FIXTURE(Reader, "hover counts barriers as the file's notation does") {
  show("Function:f\n--:-:0:-:2  S2R R0, SR_TID.X;\n01:-:-:-:5  MOV R1, R0;\n--:-:-:-:5  EXIT;\n");
  check_has(hover("0|1:-"), {"barrier 0, set by line 2", "Triton's notation"});
}

TEST_CASE_FIXTURE(Reader, "hover on a listing's hex words explains their control codes") {
  show(listing("sm_90"));
  for (const char* word : {"0x00000003|04097221", "0x008f|ca0000000000"}) {
    check_has(hover(word), {"`08:-:-:Y:5` of `FADD`", "barrier 4, set by line 31", "line 35"});
  }
  show(listing("sm_50"));
  check_has(hover("/* 0x|"), {"of `MOV`", "of `S2R`", "sets barrier 1"});
}

TEST_CASE_FIXTURE(Reader, "hover on an opcode gives its meaning, operands, latency and encoding") {
  check_has(hover("FM|UL"), {"**FMUL**", "multipl", "`FMUL R, R, R`", "**Latency**: fixed",
                             "**Encoding**: `0x", "- bits 16-23"});
  check_has(hover("L|DG"), {"needs a write barrier", "`.E`: "});
  check_has(hover("IMAD.WI|DE"), {"`.WIDE`: ", "64"});
}

TEST_CASE_FIXTURE(Reader, "hover on operands") {
  check_has(hover("FMUL R5, R|4"), {"**R4**", "bank 0 of 2", "Last written by line 12"});
  check_has(hover("FMUL R|5"), {"bank 1 of 2", "read by line 14"});
  check_has(hover("[R|2.64];"), {"R2 to R3", "line 9"});
  check_has(hover("@P|0"), {"is true", "line 17"});
  check_has(hover("R6, cou|nt"), {"`c[0x0][0x218]`", "`count`", "parameter 1"});
  check_has(hover("SR_T|ID"), {"`SR_TID.X`", "thread"});
  check_has(hover("0x3f8|00000"), {"1065353216", "FP32: 1"});
  check_has(hover("0.|5"), {"0x3f000000"});
  check_has(hover("0x|ea"), {"`(a & b) | c`", "`(R5 & 0x3f800000) | R0`"});
  check_has(hover("BRA lo|op"), {"offset 0x50"});
  check_has(hover(".kernel sc|ale"), {"sm_90", "13 instructions"});
  check_has(hover(".par|am"), {"next parameter"});
  CHECK(hover("EXIT;\n|") == "null");
  show(".arch sm_90\nBSYNC B0;\n");
  check_has(hover("B|0"), {"convergence barrier"});
}

TEST_CASE_FIXTURE(Reader, "a number is shown as its instruction reads it") {
  show(
      ".arch sm_90\nFFMA R2, -R0, R7, 1;\nHFMA2.MMA R0, -RZ, RZ, 1.875, 0;\nHMUL2.BF16_V2 R0, R1, 2, 3;\n"
      "DADD R4, R4, 0.5;\nFMUL R1, R1, 0x40400000;\nIADD3 R1, R1, 0x1, RZ;\n");
  CHECK(hover("R7, |1") == "**1**\n\n- as FP32: 0x3f800000");
  CHECK(hover("1.|875") == "**1.875**\n\n- as FP16: 0x3f80\n- the upper half of 0x3f800000");
  check_has(hover("2, |3;"), {"as BF16: 0x4040"});
  CHECK(hover("0.|5") == "**0.5**\n\n- as FP64: 0x3fe0000000000000");
  check_has(hover("0x404|0"), {"**3**"});
  CHECK(!contains(hover("0x|1,"), "FP32"));
}

TEST_CASE_FIXTURE(Reader, "a wait names what it waits for, and no more") {
  const std::string copy = "--:-:-:-:1  LDGSTS.E [R0], desc[UR4][R2.64];\n--:-:1:-:2  LDGDEPBAR;\n";
  show(".arch sm_90\n" + copy + copy + "--:-:-:-:4  DEPBAR.LE SB0, 0x1;\n--:-:-:-:4  DEPBAR.LE SB0, 0x0;\n" +
       "01:-:-:-:1  NOP;\n02:-:-:-:5  EXIT;\n");
  check_has(hover("SB|0, 0x1"), {"at most 1, and so for line 3 (`LDGDEPBAR`). It does not wait for line 5"});
  CHECK(spots("definition", "SB|0, 0x1") == "3:1");
  check_has(hover("SB|0, 0x0"), {"set by line 5 (`LDGDEPBAR`)."});
  check_has(hover("0|1:-"), {"already awaited by line 7"});
  check_has(hover("0|2:-"), {"which nothing has set"});
  check_has(hover("LDG|STS"), {"asynchronous"});
  show(".arch sm_90a\nHGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0;\n");
  check_has(hover("HG|MMA"), {"**Latency**: asynchronous", "`WARPGROUP.DEPBAR` waits"});
}

TEST_CASE_FIXTURE(Reader, "parameters of over 4 KB have their true offsets") {
  show(
      "\tcode for sm_80\n\t\tFunction : big\n/*0000*/ MOV R0, c[0x0][0x1a94] ;\n/*0010*/ MOV R1, "
      "c[0x0][-0x7000] ;\n");
  check_has(hover("0x1a|94"), {"byte 20 of the parameters"});
  check_has(hover("0x7|000"), {"byte 30080 of the parameters"});
}

TEST_CASE_FIXTURE(Reader, "a listing's branch shows its address, and its decoded control code has a hover") {
  show(listing("sm_90"));
  check_has(hover("BRA 0x1|40"), {"Code address `0x140`", "(`BRA 0x140`)"});
  CHECK(!contains(client.about("warpsmith/picture", "a.sass")["html"].text(), "$address"));
  const Value hint = client.about("textDocument/inlayHint", "a.sass")[0];
  check_has(client.request("inlayHint/resolve", hint.json())["tooltip"]["value"].text(),
            {"`--:-:1:-:1` of `LDC`"});
  check_has(hover("|  FADD"), {"`08:-:-:Y:5` of `FADD`"});
}

TEST_CASE("long template names keep what tells them apart") {
  const auto name = [](const std::string& type, const std::string& stages) {
    return "void ns::gemm<ns::Shape<128, 128, 32>, ns::Layout<ns::RowMajor, " + type +
           ">, ns::Pipeline<ns::Async, " + stages + "> >(ns::Parameters)";
  };
  CHECK(ide::kernel_labels(
            {name("float", "3"), "add(float*)", name("half", "3"), name("float", "4"), name("half", "3")}) ==
        std::vector<std::string>{"gemm … float … 3 …", "add(float*)", "gemm … half …", "gemm … float … 4 …",
                                 "gemm … half …"});
}

TEST_CASE("a label shows a namespace where that differs, and shortens a name that stays mangled") {
  const std::string rest = "::sum<" + std::string(60, 'T') + ">()";
  CHECK(ide::kernel_labels({"a" + rest, "b" + rest}) == std::vector<std::string>{"a::sum …", "b::sum …"});
  const std::string mangled = "_Z" + std::string(2000, 'x');
  const std::vector<std::string> labels = ide::kernel_labels({mangled + "Li32E", mangled + "Li64E"});
  CHECK(labels[0].size() < 80);
  CHECK(labels[1].ends_with("Li64E"));
}

TEST_CASE_FIXTURE(Reader, "hover on names and expressions") {
  show(macro_source);
  check_has(hover("acc1, ac|c0"), {"`acc0`", "**R8**", "bank 0", "Last written by line 14"});
  check_has(hover("4|x<step"), {"`4x<step + 1>` = **20** = 0x14"});
  check_has(hover("4x<st|ep"), {"Constant `step` = `4`", "**20**"});
}

TEST_CASE("every truth table gets a formula that computes it") {
  struct Evaluator {
    std::string_view rest;
    int term() {
      const char c = rest[0];
      rest.remove_prefix(1);
      if (c == '~') return ~term();
      if (c != '(') return c == 'a' ? 0xf0 : c == 'b' ? 0xcc : c == 'c' ? 0xaa : 0;
      const int value = chain();
      rest.remove_prefix(1);
      return value;
    }
    int chain() {
      int value = term();
      while (rest.starts_with(' ')) {
        const char operation = rest[1];
        rest.remove_prefix(3);
        value = operation == '&' ? value & term() : operation == '|' ? value | term() : value ^ term();
      }
      return value;
    }
  };
  for (int table = 0; table < 256; ++table)
    CHECK((Evaluator{logic_formula(table, {"a", "b", "c"})}.chain() & 0xff) == table);
  CHECK(logic_formula(0x96, {"a", "b", "c"}) == "a ^ b ^ c");
}

TEST_CASE_FIXTURE(Reader, "text from the file stays text in a hover") {
  show("<CONSTANT_MAPPING>\n  x : `![i](y) <b>\n</CONSTANT_MAPPING>\n");
  CHECK(hover("  |x :") == "Constant `x` = `` `![i](y) <b> ``");
  CHECK(ide::as_prose("a * b, *c*, [d](e), <f>, SR_TID") == R"(a * b, \*c\*, [d\](e), \<f>, SR_TID)");
}

TEST_CASE_FIXTURE(Reader, "a barrier leads to its setters and waiters") {
  CHECK(spots("definition", "0|3:") == "6:1,7:2");
  CHECK(spots("definition", "--:-:|3") == "13:04");
  CHECK(spots("documentHighlight", "--:|4") == "15:4,16:08");
  CHECK(spots("references", "0|4:") == "12:3,13:04");
}

TEST_CASE_FIXTURE(Reader, "a register highlights the writes and reads of one value") {
  CHECK(spots("documentHighlight", "FMUL R|5") == "13:R5,14:R5");
  CHECK(spots("documentHighlight", "MOV R|6") == "10:R6,16:R6,16:R6,17:R6");
  CHECK(client.at("textDocument/documentHighlight", "a.sass", "MOV R|6").column("kind") == "3,3,2,2");
  CHECK(spots("definition", "R6, R|6") == "10:R6,16:R6");
}

TEST_CASE_FIXTURE(Reader, "labels and parameters have definitions and references") {
  CHECK(spots("definition", "BRA lo|op") == "11:loop");
  CHECK(spots("references", "lo|op:") == "11:loop,18:loop");
  CHECK(spots("references", "R2, da|ta") == "4:data,7:data");
  show(listing("sm_90"));
  CHECK(spots("definition", "BRA 0x1|40") == "45:BRA");
}

TEST_CASE_FIXTURE(Reader, "names have definitions and references through families and includes") {
  show(macro_source);
  CHECK(spots("definition", "IADD3 ac|c1") == "9:acc<0-3>");
  CHECK(spots("references", "IADD3 ac|c1") == "9:acc<0-3>,16:acc1,tail.sass:1:acc1");
  CHECK(spots("definition", "4x<st|ep") == "5:step");
  CHECK(spots("definition", "tail.|sass") == "tail.sass:1:");
}

TEST_CASE_FIXTURE(Reader, "inlay hints can be switched, each by itself") {
  const auto hints = [&](const std::string& switches) {
    client.notify("workspace/didChangeConfiguration",
                  R"({"settings": {"warpsmith": {"inlayHints": )" + switches + "}}}");
    return client.about("textDocument/inlayHint", "a.sass").column("label");
  };
  CHECK(hints("{}").empty());
  CHECK(hints(R"({"cycles": true})").starts_with("cycle 0,cycle "));
  show(listing("sm_90"));
  CHECK(hints("{}").starts_with("--:-:1:-:1,--:-:2:-:7,"));
  show(macro_source);
  check_has(hints(R"({"controlCodes": false})"), {"R2 b0,", "R9 b1,R8 b0"});
  CHECK(hints(R"({"registers": false})").starts_with("--:-:1:"));
  CHECK(hints(R"({"registers": false, "controlCodes": false})").empty());
  CHECK(client.notifications("workspace/inlayHint/refresh").size() == 6);
}

TEST_CASE_FIXTURE(Reader, "each kernel and loop has a code lens") {
  const Value lenses = client.about("textDocument/codeLens", "a.sass");
  CHECK(client.spots("a.sass", lenses).starts_with("3:scale,11:loop"));
  check_has(lenses[0]["command"]["title"].text(), {"13 instructions", "registers", "occupancy", "cycles"});
  check_has(lenses[1]["command"]["title"].text(), {"7 instructions", "cycles"});
  client.notify("workspace/didChangeConfiguration", R"({"settings": {"warpsmith": {"codeLens": false}}})");
  CHECK(client.about("textDocument/codeLens", "a.sass").items().empty());
}

TEST_CASE_FIXTURE(Reader, "outline, workspace symbols and folding") {
  const Value kernel = client.about("textDocument/documentSymbol", "a.sass")[0];
  CHECK(kernel["name"].text() == "scale");
  CHECK(kernel["children"].column("name") == "data,count,loop");
  CHECK(kernel["range"]["end"]["line"].number() == 18);

  client.write("deep/closed.sass", replaced(plain_source, "scale", "_Z7rescalePf"));
  client.write("deep/style.sass", "$scale: 2\nbody\n  color: red\n");
  CHECK(client.request("workspace/symbol", R"({"query": "SCL"})").column("name") == "scale,rescale(float*)");

  show("# Kernel: as_in_maxas\nEXIT;\n");
  CHECK(client.about("textDocument/documentSymbol", "a.sass").column("name") == "as_in_maxas");

  show("// one\n// two\n" + macro_source);
  const Value folds = client.about("textDocument/foldingRange", "a.sass");
  CHECK(folds.column("startLine") == "0,3,5,8,14");
  CHECK(folds.column("endLine") == "1,18,6,10,15");
}

TEST_CASE_FIXTURE(Reader, "semantic tokens tell what a name is") {
  show(macro_source);
  const auto tokens = [&](std::string_view line) {
    const size_t begin = client.offset("a.sass", line);
    return client
        .about("textDocument/semanticTokens/range", "a.sass",
               R"(, "range": )" + client.range("a.sass", begin, begin + line.size()))["data"]
        .json();
  };
  CHECK(tokens("ptr, out") == "[10,11,3,2,0,0,5,3,3,0]");
  CHECK(tokens("step + 1") == "[15,25,4,4,0,0,7,1,8,0]");
  CHECK(client.about("textDocument/semanticTokens/full", "a.sass")["data"].json().starts_with(
      "[0,0,5,7,0,1,0,7,7,0,0,8,4,6,0,"));
}

TEST_CASE_FIXTURE(Reader, "the picture is of the kernel at the line, and knows its lines") {
  show(plain_source + replaced(plain_source.substr(plain_source.find(".kernel")), "scale", "other"));
  const Value picture = client.about("warpsmith/picture", "a.sass", R"(, "line": 25)");
  CHECK(picture["kernel"].text() == "other");
  CHECK(contains(picture["html"].text(), R"(data-line="36")"));
  CHECK(client.about("warpsmith/picture", "a.sass")["kernel"].text() == "scale");

  client.change("a.sass", 0, 0, std::string(12, '\n'));
  const Value moved =
      client.about("warpsmith/picture", "a.sass",
                   R"(, "line": )" + picture["line"].json() + R"(, "id": )" + picture["id"].json());
  CHECK(moved["kernel"].text() == "other");
  CHECK(moved["line"].number() == picture["line"].number() + 12);
}

TEST_CASE_FIXTURE(Reader, "the picture opens at a loop, and knows the file of each row") {
  const auto page = [&](const std::string& more) {
    return client.about("warpsmith/picture", "a.sass", more);
  };
  const std::string html = page(R"(, "line": 10)")["html"].text();
  REQUIRE(contains(html, " chosen'"));
  CHECK(contains(html.substr(html.find(" chosen'"), 40), R"(data-line="12")"));
  CHECK(!contains(page(R"(, "line": 2)")["html"].text(), " chosen'"));
  show(macro_source);
  CHECK(contains(page("")["html"].text(), R"(data-file="tail.sass")"));
  CHECK(page("")["uris"]["tail.sass"].text() == client.uri("tail.sass"));
}

}  // namespace
}  // namespace warpsmith::test
