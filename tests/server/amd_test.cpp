// The server on AMD GPU assembly.
#include <doctest/doctest.h>

#include "tests/server/client.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

const std::string loop = R"(.set sum, 3
.type k,@function
k:
  v_mov_b32 v[sum], 0
again:
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
  s_waitcnt lgkmcnt(1)
  v_add_f32 v[sum], v[sum], v1
  s_waitcnt lgkmcnt(0)
  s_cbranch_vccnz again
  s_endpgm
)";

TEST_CASE("AMD: a deleted wait is an error, which its quick fix mends") {
  Client client;
  const std::string text = read_source("docs/examples/vector_add.s");
  client.open("k.s", text);
  CHECK(client.diagnostics("k.s").items().empty());
  CHECK(client.notifications("warpsmith/status").back()["arch"].text() == "gfx900");
  CHECK(client.about("textDocument/codeLens", "k.s")[0]["command"]["title"].text() ==
        "3 VGPRs · 10 SGPRs · 10 of 10 waves per SIMD on gfx900");
  client.replace("k.s", "    s_waitcnt vmcnt(0)\n", "");
  CHECK(client.errors("k.s") == "missing-waitcnt");
  CHECK(contains(client.command("assemble", "k.s")["message"].text(), "k.s:16: v1 is read"));
  client.apply_action("k.s", "v_add|_f32", "Add s_waitcnt vmcnt(0)");
  CHECK(client.text("k.s") == text);
}

TEST_CASE("AMD: hovers, navigation, outline and completion") {
  Client client({.settings = R"({"arch": "gfx906"})"});
  client.open("k.s", loop);
  CHECK(client.diagnostics("k.s").items().empty());
  CHECK(contains(client.hover("k.s", "lgkm|cnt(1)"),
                 "**Covers**\n- line 6: `ds_read_b32 v1, v0`\n\n**Still pending**\n- line 7"));
  CHECK(contains(client.hover("k.s", "ds_|read"), "Loads from LDS.\n\nIt counts on lgkmcnt"));
  CHECK(contains(client.hover("k.s", "|v[sum], v1"),
                 "`v3`**\n\nWritten by\n- line 4: `v_mov_b32 v[sum], 0`\n- line 9"));
  CHECK(contains(client.hover("k.s", ".set s|um"), "= 3"));
  CHECK(client.spots("k.s", client.at("textDocument/definition", "k.s", "vccnz ag|ain")) == "5:again");
  CHECK(client.spots("k.s", client.at("textDocument/definition", "k.s", "], |v1")) == "6:ds_read_b32 v1, v0");
  CHECK(client.at("textDocument/references", "k.s", "ag|ain:", R"(, "context": {"includeDeclaration": true})")
            .items()
            .size() == 2);
  const Value outline = client.about("textDocument/documentSymbol", "k.s");
  CHECK(outline.column("name") == "sum,k");
  CHECK(outline[1]["children"].column("name") == "again");
  CHECK(client.at("textDocument/completion", "k.s", "vccnz |again").column("label") == "k,again");
  const std::string mnemonics = client.at("textDocument/completion", "k.s", "s_end|pgm").column("label");
  CHECK((contains(mnemonics, "v_dot4_i32_i8") && !contains(mnemonics, "v_mfma")));
}

TEST_CASE("AMD: what is for SASS says so, and an untrusted folder runs nothing") {
  Client client({.trusted = false});
  client.open("k.s", ".rept 2\n" + loop + ".endr\n");
  CHECK(client.diagnostics("k.s").column("code") == "partly-checked,inferred-arch");
  CHECK(contains(client.diagnostics("k.s").column("message"), "not trusted"));
  CHECK(client.command("assemble", "k.s")["needs"].text() == "trust");
  for (const char* command : {"insert", "run", "profile"})
    CHECK(contains(client.command(command, "k.s")["message"].text(), "does not apply"));
  CHECK(contains(client.reply("warpsmith/preview", client.document_params("k.s")).json(), "does not apply"));
  CHECK(client.about("textDocument/formatting", "k.s").is_null());
}

}  // namespace
}  // namespace warpsmith::test
