// The features for writing code.
#include <doctest/doctest.h>

#include <algorithm>

#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

struct Writer {
  Client client;

  Writer() {
    client.open("a.sass", plain_source);
    client.write("tail.sass", fragment);
  }
  const std::string& text() const { return client.text("a.sass"); }
  void show(const std::string& text) { client.change("a.sass", 0, client.text("a.sass").size(), text); }
  // Of the errors and warnings.
  std::string codes() {
    std::string joined;
    for (const Value& item : client.diagnostics("a.sass").items()) {
      if (item["severity"].number() <= 2) joined += (joined.empty() ? "" : ",") + item["code"].text();
    }
    return joined;
  }
  void apply_action(std::string_view place, std::string_view title) {
    client.apply_action("a.sass", place, title);
  }
  // With the cursor at the end of a new last line.
  Value typing(const std::string& feature, const std::string& source, const std::string& line) {
    show(source + line);
    return client.about("textDocument/" + feature, "a.sass",
                        R"(, "position": )" + client.position("a.sass", text().size()));
  }
  std::string offered(const std::string& line, const std::string& source = plain_source) {
    return ',' + typing("completion", source, line).column("label") + ',';
  }
  void rename(std::string_view place, const std::string& name) { client.rename("a.sass", place, name); }
};

TEST_CASE_FIXTURE(Writer, "a hazard is reported while typing, points at its cause, and has a fix") {
  CHECK(codes().empty());
  client.replace("a.sass", "04:", "--:");
  REQUIRE(codes() == "missing-wait");
  const std::vector<Value> all = client.diagnostics("a.sass").items();
  const Value found = *std::ranges::find(all, 1, [](const Value& item) { return item["severity"].number(); });
  CHECK(found["relatedInformation"][0]["location"]["range"]["start"]["line"].number() == 11);
  const Value first = client.at("textDocument/codeAction", "a.sass", "FMUL")[0];
  CHECK(first["isPreferred"].text() == "true");
  CHECK(first["diagnostics"][0].json() == found.json());
  client.apply(first["edit"]);
  CHECK(text() == plain_source);
}

TEST_CASE_FIXTURE(Writer, "a misspelling has a suggestion") {
  client.replace("a.sass", "ISETP", "ISTEP");
  apply_action("ISTEP", "ISETP");
  CHECK(text() == plain_source);
}

TEST_CASE_FIXTURE(Writer, "a diagnostic can be allowed on its line") {
  client.replace("a.sass", "FMUL R5, R4, 0.5", "FFMA R5, R4, R6, R2");
  CHECK(codes() == "bank-conflict");
  apply_action("FFMA", "Allow bank-conflict");
  CHECK(codes().empty());
}

TEST_CASE_FIXTURE(Writer, "all hazards are mended at once") {
  const std::string broken = replaced(replaced(plain_source, "04:", "--:"), ":Y:d", ":Y:1");
  show(broken + replaced(broken.substr(broken.find(".kernel")), "scale", "other"));
  CHECK(contains(codes(), "stall-too-short"));
  const Value actions =
      client.about("textDocument/codeAction", "a.sass", R"(, "context": {"only": ["source.fixAll"]})");
  CHECK(actions.column("kind") == "source.fixAll");
  client.apply(actions[0]["edit"]);
  CHECK(codes().empty());
  show(broken);
  apply_action("FMUL", "Mend all hazards");
  CHECK(codes().empty());
}

TEST_CASE_FIXTURE(Writer, "completion offers what the architecture has") {
  CHECK(contains(offered("--:-:-:-:1  @P0 IM"), ",IMAD,"));
  CHECK(contains(offered("  "), ",HGMMA,"));
  CHECK(!contains(offered("X"), ",XMAD,"));
  CHECK(contains(offered("X", ".arch sm_50\n"), ",XMAD,"));
  CHECK(contains(offered("ISETP."), ",GE,"));
  CHECK(!contains(offered("ISETP.GE."), ",LT,"));
  CHECK(contains(offered("ISETP.GE.A"), ",AND,"));
  CHECK(offered("@!").starts_with(",PT,P0,"));
  CHECK(offered("BRA ").starts_with(",loop,"));
  CHECK(contains(offered("S2R R0, SR_TID."), ",SR_TID.Y,"));
  CHECK(contains(offered("MOV R0, d"), ",data[1],"));
  CHECK(contains(offered("LDS R0, [R"), ",R254,"));
  CHECK(contains(offered("MOV a", macro_source), ",acc3,"));
  CHECK(contains(offered(".sh"), ",.shared,"));
  CHECK(contains(offered(".arch "), ",sm_120,"));
  CHECK(offered("EXIT; // MO") == ",,");
  CHECK(typing("completion", plain_source, "  LDG.E.12")[0]["textEdit"]["range"]["start"]["character"]
            .number() == 8);
}

TEST_CASE_FIXTURE(Writer, "completion follows the modifiers and operands before it") {
  CHECK(offered("HGMMA.64x128x16.") == ",F16,F32,");
  CHECK(offered("hgmma.64X128X16.F32.") == ",BF16,TF32,");
  CHECK(offered("HGMMA.64x128x16.F32 R24, ").starts_with(",gdesc,RZ,"));
  CHECK(offered("HGMMA.64x128x16.F32 R24, gdesc[").starts_with(",URZ,UR0,"));
  CHECK(contains(offered("HGMMA.64x128x16.F32 R24, gdesc[UR4]."), ",tnspB,"));
  CHECK(offered("HGMMA.64x128x16.F32 R24, gdesc[UR4].tnspA.") == ",tnspB,");
  CHECK(offered("HGMMA.64x128x16.F32 R24, gdesc[UR4], R24, ").starts_with(",gsb0,UPT,"));
  CHECK(offered("LDG.E R4, desc[UR4][R2.") == ",64,");
  CHECK(contains(offered("LDG.E R4, [R2."), ",64,"));
  CHECK(offered("LDS R4, [R2.") == ",X16,X4,X8,");
  CHECK(offered("FFMA R0, R1.") == ",reuse,");
  CHECK(offered("SYNCS.PHASECHK.TRANS64.TRYWAIT ") == ",PT,P0,P1,P2,P3,P4,P5,P6,");
  CHECK(offered("SYNCS.EXCH.64 ").starts_with(",URZ,"));
  CHECK(contains(offered("ULDC.64 UR4, "), ",c[0x0][0x208],"));
  CHECK(contains(offered("ULDC.64 UR4, c[0x0]["), ",0x208,"));
  CHECK(!contains(offered("UMOV ", macro_source), ",acc3,"));
  CHECK(contains(offered("IADD3 acc0, acc0, 4x<s", macro_source), ",step,"));
  CHECK(contains(typing("completion", plain_source, "UTMAL").json(), "UTMALDG.2D [UR8], [UR4];"));
}

TEST_CASE_FIXTURE(Writer, "completion works in the instructions that Perl quotes") {
  CHECK(offered("<CODE>\nreturn 'NOP;', 'HGMMA.64x128x16.") == ",F16,F32,");
  CHECK(offered("<CODE>\nq{\n  HGMMA.64x128x16.") == ",F16,F32,");
  CHECK(offered("<CODE>\nmy $a = \"\\@!P0 LDG.E R4, desc[UR4][R2.") == ",64,");
  CHECK(contains(offered("<CODE>\nreturn \"SYN"), ",SYNCS,"));
  for (const char* perl : {"die 'no", "exit ", "mov ", "STDOUT.", "# it's "})
    CHECK_MESSAGE(offered(std::string("<CODE>\n") + perl) == ",,", perl);
  CHECK(typing("signatureHelp", plain_source, "<CODE>\nreturn 'NOP;', 'FADD R0, ")["activeParameter"]
            .number() == 1);
}

TEST_CASE_FIXTURE(Writer, "completion finds includes, and works inside one") {
  client.write("parts/ring.sass", "NOP;\n");
  CHECK(offered("<INCLUDE file=\"") == ",parts/,tail.sass,");
  CHECK(offered("<INCLUDE file=\"parts/r") == ",ring.sass,");
  CHECK(offered("EXIT; /") == ",,");

  show(macro_source);
  client.open("tail.sass",
              "STG.E desc[UR4][ptr.64], a\nLDG.E acc0, desc[UR4][ptr.\nHGMMA.64x128x16.\nEXIT;\n");
  const auto labels = [&](std::string_view place) {
    return client.at("textDocument/completion", "tail.sass", place).column("label");
  };
  CHECK(contains(labels("], a|"), "acc3"));
  CHECK(labels("[ptr.|\n") == "64");
  CHECK(labels("x16.|") == "F16,F32");
}

TEST_CASE_FIXTURE(Writer, "every start of a line can be completed and explained") {
  for (const std::string line :
       {"@!P0 HGMMA.64x8x16.F32 R24, -R4, gdesc[UR4].negB.tnspB, RZ, !UPT, gsb0; .bits 0x0 // ]",
        "LDG.E P0, ptr, desc[UR4][ptr.64+4x<step + 1>], [[, ]].a, , c[0x0][out[1]+R0].B1, |R1|.reuse"}) {
    for (size_t size = 1; size <= line.size(); ++size) {
      CAPTURE(line.substr(0, size));
      const std::string source = ".arch sm_90a\n.kernel k\n";
      CHECK_NOTHROW(typing("completion", source, line.substr(0, size)));
      CHECK_NOTHROW(typing("signatureHelp", source, line.substr(0, size)));
      CHECK_NOTHROW(typing("hover", source, line.substr(0, size)));
    }
  }
}

TEST_CASE_FIXTURE(Writer, "snippets are offered only where they can stand") {
  CHECK(contains(offered("  k"), ",kernel,"));
  CHECK(contains(offered("k", macro_source), ",kernel,"));
  for (const char* line : {"MOV R0, k", "@P0 k", "--:-:-:-:1  k", "// k"})
    CHECK(!contains(offered(line), ",kernel,"));
  for (const char* block : {"<REGISTER_MAPPING>\n  0-3 ~ k", "<REGISTER_MAPPING>\n  i",
                            "<CONSTANT_MAPPING>\n  k", "<CODE>\n  i", "[+ 1;\n  k", "<COMMENT>\nk"}) {
    CAPTURE(block);
    CHECK(offered(block) == ",,");
  }
  CHECK(contains(offered("<CODE>\nq{\n--:-:-:-:1  IM"), ",IMAD,"));
  CHECK(contains(offered("<SCHEDULE_BLOCK>\ni"), ",include,"));
  CHECK(!contains(offered("<SCHEDULE_BLOCK>\nk"), ",kernel,"));
}

TEST_CASE_FIXTURE(Writer, "signature help follows the operands") {
  const Value help = typing("signatureHelp", plain_source, "FFMA R0, R1, UR4, ");
  CHECK(help["activeParameter"].number() == 3);
  CHECK(help["signatures"][help["activeSignature"].number()]["label"].text() == "FFMA R, R, UR, R");
  CHECK(typing("signatureHelp", plain_source, "LDS R0, [R2 + ")["activeParameter"].number() == 1);
  CHECK(typing("signatureHelp", plain_source, "EXIT; ").is_null());

  const Value wait = typing("signatureHelp", plain_source, "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], ");
  for (const Value& signature : wait["signatures"].items())
    CHECK(signature["label"].text().starts_with("SYNCS.PHASECHK.TRANS64.TRYWAIT P, "));
  CHECK(
      contains(wait["signatures"][wait["activeSignature"].number()]["parameters"][2]["documentation"].text(),
               "bit 31: parity"));
}

TEST_CASE_FIXTURE(Writer, "labels and parameters are renamed within their kernel") {
  const std::string other = replaced(plain_source.substr(plain_source.find(".kernel")), "scale", "other");
  show(plain_source + other);
  CHECK(client.at("textDocument/prepareRename", "a.sass", "FM|UL").is_null());
  CHECK(client.at("textDocument/prepareRename", "a.sass", "BRA lo|op")["start"]["character"].number() == 20);
  for (const char* bad : {"count", "R7", "2x", "a b"}) CHECK_THROWS(rename("lo|op:", bad));
  rename("BRA lo|op", "again");
  rename(".param da|ta", "values");
  CHECK(text() == replaced(replaced(plain_source, "loop", "again"), "data", "values") + other);
}

TEST_CASE_FIXTURE(Writer, "a label is renamed in annotations, but a file or symbol of its name is not") {
  const std::string source =
      ".arch sm_90\n.kernel k\n.symbol @, add\nBRX R2, 0x0; .targets @ .loc add.cu, 3\n@:\nEXIT;\n";
  show(replaced(source, "@", "add"));
  rename("ad|d:", "sum");
  CHECK(text() == replaced(source, "@", "sum"));
}

TEST_CASE_FIXTURE(Writer, "names are renamed with their family, and in included files") {
  show(macro_source);
  rename("LDC.64 p|tr", "address");
  rename("4x<st|ep", "stride");
  CHECK(text() == replaced(replaced(macro_source, "ptr", "address"), "step", "stride"));
  CHECK(read_file(client.path("tail.sass")) == replaced(fragment, "ptr", "address"));
  CHECK_THROWS_WITH(rename("IADD3 ac|c1", "sum"), doctest::Contains("Perl"));
}

TEST_CASE_FIXTURE(Writer, "formatting changes the text and not the cubin") {
  show(replaced(plain_source, ", ", "  ,"));
  const std::string before = read_file(client.command("assemble", "a.sass")["output"].text());
  const size_t line = client.offset("a.sass", "FMUL");
  client.apply("a.sass", client.about("textDocument/rangeFormatting", "a.sass",
                                      R"(, "range": )" + client.range("a.sass", line, line + 20)));
  CHECK(contains(text(), "FMUL R5, R4, 0.5;"));
  CHECK(contains(text(), "MOV R6  ,count;"));
  client.apply("a.sass", client.about("textDocument/formatting", "a.sass"));
  CHECK(contains(text(), "MOV R6, count;"));
  CHECK(read_file(client.command("assemble", "a.sass")["output"].text()) == before);
}

TEST_CASE_FIXTURE(Writer, "the preview shows the expanded, scheduled code and where it comes from") {
  show(macro_source);
  const Value preview = client.about("warpsmith/preview", "a.sass");
  const std::string code = preview["text"].text();
  CHECK(contains(code, "MOV acc3, RZ;"));
  CHECK(contains(code, "--:-:1:"));
  CHECK(preview["lines"].items().size() == std::ranges::count(code, '\n'));
  CHECK(preview["lines"].json().ends_with("-1,10,11,13,13,13,13,15,-1,-1]"));
}

TEST_CASE_FIXTURE(Writer, "a stylesheet gets one message") {
  show("$accent: #f00\n\n.button\n  color: $accent\n  &:hover\n    margin: 0 auto\n");
  CHECK(client.diagnostics("a.sass").column("code") == "not-sass");
  CHECK(client.hover("a.sass", "col|or") == "null");
}

}  // namespace
}  // namespace warpsmith::test
