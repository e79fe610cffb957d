// What involves other files: settings, includes, trust, binaries and the commands.
#include <doctest/doctest.h>

#include <filesystem>

#include "server/host/perl.hpp"
#include "server/host/system.hpp"
#include "server/ide/diagnostics.hpp"
#include "server/ide/uri.hpp"
#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

const std::string without_arch = replaced(plain_source, ".arch sm_90\n", "");

std::string errors(Client& client, const std::string& name) {
  std::string joined;
  for (const Value& item : client.diagnostics(name).items()) {
    if (item["severity"].number() == 1) joined += item["code"].text() + ": " + item["message"].text() + '\n';
  }
  return joined;
}

std::string arch_status(Client& client) {
  client.settle();
  const Value status = client.notifications("warpsmith/status").back();
  return status["arch"].text() + ' ' + status["archOrigin"].text();
}

std::string file_params(const Client& client, const std::string& name, const std::string& more = "") {
  return R"({"uri": )" + json_string(client.uri(name)) + more + "}";
}

TEST_CASE("URIs and paths with blanks and accents") {
  CHECK(ide::uri_of_path("/a b/é#.sass") == "file:///a%20b/%C3%A9%23.sass");
  CHECK(ide::path_of_uri("file://localhost/a%20b/%c3%a9%2") == "/a b/é%2");
  CHECK(ide::path_of_uri("untitled:Untitled-1").empty());
  CHECK(ide::uri_of_path("C:/a b/k.sass") == "file:///C:/a%20b/k.sass");
  CHECK(ide::path_of_uri("file:///c%3A/a%20b/k.sass") == (on_windows ? "C:/a b/k.sass" : "/c:/a b/k.sass"));
}

TEST_CASE(
    "the architecture comes from the file, the cubin, the project file, the setting or the instructions") {
  Client client;
  client.open("a.sass", without_arch);
  CHECK(arch_status(client).ends_with(" inferred"));
  client.notify("workspace/didChangeConfiguration", R"({"settings": {"warpsmith": {"arch": "sm_86"}}})");
  CHECK(arch_status(client) == "sm_86 setting");
  client.write("warpsmith.json", R"({"arch": "sm_120"})");
  client.notify("workspace/didChangeWatchedFiles", R"({"changes": []})");
  CHECK(arch_status(client) == "sm_120 setting");
  client.write("warpsmith.json", R"({"cubin": "add.cubin"})");
  client.write("add.cubin", read_source("tests/fixtures/add.sm_100.cubin"));
  client.notify("workspace/didChangeWatchedFiles", R"({"changes": []})");
  CHECK(arch_status(client) == "sm_100 cubin");
  client.change("a.sass", 0, 0, ".arch sm_90\n");
  CHECK(arch_status(client) == "sm_90 file");
  client.write("warpsmith.json", "{");
  client.change("a.sass", 0, 0, "\n");
  CHECK(errors(client, "a.sass").starts_with("bad-project: "));
  CHECK(client.request("warpsmith/architectures", "null")[0].json() ==
        R"({"family":"Maxwell","name":"sm_50"})");
}

TEST_CASE("defines reach Perl") {
  Client client({.settings = R"({"defines": {"n": 300}})"});
  client.open("a.sass", ".arch sm_90\nMOV R0, [+ our $n; $n + 1 +];\nEXIT;\n");
  CHECK(contains(client.about("warpsmith/preview", "a.sass")["text"].text(), "MOV R0, 301;"));
}

TEST_CASE("a fragment is checked through its parent, and editing it refreshes the parent") {
  Client client;
  client.write("main.sass", macro_source);
  client.write("tail.sass", fragment);
  client.open("tail.sass", fragment);
  CHECK(errors(client, "tail.sass").empty());
  CHECK(client.spots("tail.sass", client.at("textDocument/definition", "tail.sass", "ac|c1")) ==
        "main.sass:9:acc<0-3>");
  CHECK(client.command("assemble", "tail.sass")["output"].text() == client.path("main.cubin"));

  client.open("main.sass", macro_source);
  CHECK(errors(client, "main.sass").empty());
  client.replace("tail.sass", "acc1", "acc7");
  CHECK(contains(errors(client, "tail.sass"), "acc7"));
  CHECK(contains(errors(client, "main.sass"), "in tail.sass:1: "));
  client.replace("main.sass", "8-11 : acc<0-3>", "8-15 : acc<0-7>");
  CHECK(errors(client, "tail.sass").empty());
  client.replace("tail.sass", "acc7", "acc9");
  client.close("tail.sass");
  CHECK(errors(client, "main.sass").empty());
}

TEST_CASE("a fragment whose name a file elsewhere includes stands alone") {
  Client client;
  client.write("other/tail.sass", fragment);
  client.open("other/main.sass", macro_source);
  client.open("tail.sass", replaced(plain_source, "FMUL", "FMULL"));
  CHECK(errors(client, "tail.sass").starts_with("unknown-instruction"));
}

TEST_CASE("Perl runs again only when its input changes") {
  int runs = 0;
  const RunPerl counted = [&](const PerlRequest& request) {
    ++runs;
    return run_perl(request);
  };
  ide::Snapshot snapshot{.trusted = true, .memory = ide::make_memory(remembering_perl(counted))};
  const auto check = [&](const std::string& text) {
    const ide::DocumentPtr document =
        std::make_shared<const ide::Document>("x:a", 1, ".arch sm_90\n" + text + "\nEXIT;\n");
    snapshot.documents["x:a"] = {document};
    ide::check_document({snapshot, document}, {});
    return runs;
  };
  CHECK(check("MOV R0, [+ 1 + 1 +];") == 1);
  CHECK(check("NOP;\nMOV R1, [+ 1 + 1 +];") == 1);
  CHECK(check("NOP;\nMOV R1, [+ 1 + 2 +];") == 2);
}

TEST_CASE("an untrusted folder runs no Perl, compiler or kernel, says so once, and does all else") {
  Client client({.trusted = false});
  client.write("tail.sass", fragment);
  client.write("k.cu", "");
  client.open("a.sass", macro_source);
  client.open("b.sass", plain_source);
  CHECK(client.diagnostics("a.sass").column("code") == "perl-not-run");
  client.replace("a.sass", "step : 4", "step : 8");
  CHECK(contains(client.hover("a.sass", "acc1, ac|c0"), "R8"));
  CHECK(client.notifications("window/showMessage").size() == 1);
  CHECK(contains(client.notifications("window/showMessage")[0]["message"].text(), "--trust"));
  CHECK(client.command("assemble", "a.sass")["needs"].text() == "trust");
  CHECK(client.command("run", "b.sass")["needs"].text() == "trust");
  CHECK_THROWS_WITH(client.request("warpsmith/extract", file_params(client, "k.cu")),
                    doctest::Contains("not trusted"));
  CHECK(client.command("assemble", "b.sass")["ok"].text() == "true");

  client.notify("warpsmith/setTrust", R"({"trusted": true})");
  CHECK(errors(client, "a.sass").empty());
}

TEST_CASE("untrusted includes stay inside the workspace, also through links") {
  const TemporaryFolder outside;
  write_file(outside.path("private.sass"), "PRIVATE_WORD;\n");
  Client client({.trusted = false});
  std::filesystem::create_symlink(outside.path("private.sass"), client.path("link.sass"));
  for (const std::string& path : {outside.path("private.sass"), std::string("link.sass")}) {
    client.open("a.sass", "<INCLUDE file=\"" + path + "\"/>\n");
    CHECK(contains(errors(client, "a.sass"), "outside the workspace"));
    CHECK(!contains(client.diagnostics("a.sass").json(), "PRIVATE_WORD"));
  }
}

TEST_CASE("assemble works on the unsaved buffer, and writes nothing after an error") {
  Client client;
  client.write("é a.sass", "what was saved");
  client.open("é a.sass", without_arch);
  CHECK(client.command("assemble", "é a.sass")["needs"].text() == "arch");
  CHECK(client.command("assemble", "é a.sass", R"(, "arch": "sm_90")")["output"].text() ==
        client.path("é a.cubin"));
  CHECK(read_file(client.path("é a.cubin")) == assemble_text(plain_source));
  CHECK(
      contains(client.notifications("window/showMessage").back()["message"].text(), "Assembled scale into"));
  CHECK(client.command("assemble", "é a.sass", R"(, "arch": "sm_90", "output": "é a.sass")")["ok"].text() ==
        "false");

  client.replace("é a.sass", "04:", "--:");
  const Value refused = client.command("assemble", "é a.sass", R"(, "arch": "sm_90", "output": "b.cubin")");
  CHECK(refused["message"].text().starts_with("é a.sass:12: "));
  CHECK(!file_exists(client.path("b.cubin")));
  CHECK(
      client.command("assemble", "é a.sass", R"(, "arch": "sm_90", "output": "b.cubin", "force": true)")["ok"]
          .text() == "true");
}

TEST_CASE("assemble does not by default replace a cubin that has more kernels") {
  Client client;
  const std::string both = assemble_text(plain_source + ".kernel other\nEXIT;\n");
  client.write("a.cubin", both);
  client.open("a.sass", plain_source);
  CHECK(client.command("assemble", "a.sass")["needs"].text() == "output");
  CHECK(read_file(client.path("a.cubin")) == both);
  CHECK(client.command("assemble", "a.sass", R"(, "output": "a.cubin")")["ok"].text() == "true");
  CHECK(client.command("assemble", "a.sass")["ok"].text() == "true");
}

TEST_CASE("a kernel comes out of a binary knowing its origin, and Insert puts it back") {
  Client client({.trusted = false});
  const std::string original = read_source("tests/fixtures/add.sm_90.cubin");
  client.write("add.cubin", original);
  const Value kernel = client.request("warpsmith/kernels", file_params(client, "add.cubin"))[0];
  CHECK(kernel["name"].text() + ' ' + kernel["arch"].text() == "add sm_90");
  const Value source = client.request("warpsmith/extract",
                                      file_params(client, "add.cubin", R"(, "id": )" + kernel["id"].json()));
  CHECK(source["name"].text() == "add.sass");

  client.open("add.sass", source["text"].text());
  CHECK(errors(client, "add.sass").empty());
  CHECK(client.command("assemble", "add.sass")["needs"].text() == "output");
  CHECK(client.command("insert", "add.sass")["ok"].text() == "true");
  CHECK(read_file(client.path("add.cubin")) == original);
  client.replace("add.sass", "FADD", "FMUL");
  CHECK(client.command("insert", "add.sass", R"(, "output": "product.cubin")")["ok"].text() == "true");
  CHECK(contains(client.request("warpsmith/extract", file_params(client, "product.cubin"))["text"].text(),
                 "FMUL"));
  CHECK(read_file(client.path("add.cubin")) == original);

  client.open("loose.sass", plain_source);
  CHECK(client.command("insert", "loose.sass")["needs"].text() == "cubin");
  client.write("text.cubin", "no binary");
  CHECK_THROWS_WITH(client.request("warpsmith/kernels", file_params(client, "text.cubin")),
                    doctest::Contains("text.cubin"));
}

TEST_CASE("an instruction leads to its source line, and back") {
  Client client;
  client.write("k.cu", "one\ntwo\nthree\n");
  const std::string file = "k.cu";
  client.open("k.sass", "// Compiled from: " + client.path("k.cu") +
                            "\n.arch sm_90\n.kernel k\nMOV R0, RZ; .loc " + file +
                            ", 2\nMOV R1, RZ;\nMOV R2, RZ; .loc \"/inlined.h\", 90 .inlined_at " + file +
                            ", 3, 0x0\nEXIT;\n");
  CHECK(client.at("warpsmith/sourceLine", "k.sass", "MOV R1")["range"]["start"]["line"].number() == 1);
  CHECK(client.spots("k.sass", client.at("textDocument/definition", "k.sass", "M|OV R2")) == "k.cu:3:");
  const Value lines =
      client.about("warpsmith/instructionLines", "k.cu", R"(, "position": {"line": 1, "character": 0})");
  CHECK(client.spots("k.sass", lines) == "4:MOV R0, RZ;,5:MOV R1, RZ;");

  client.open("s.sass", "// Source file: /far/h.cuh\n.arch sm_90\n.kernel k\nEXIT; .loc h.cuh, 7\n");
  CHECK(client.at("warpsmith/sourceLine", "s.sass", "EXIT")["uri"].text() == "file:///far/h.cuh");
  client.open("p.sass", "// Compiled from: /a.ptx\n.arch sm_90\n.kernel k\nEXIT; .ptx_line 7\n");
  CHECK(client.at("warpsmith/sourceLine", "p.sass", "EXIT")["uri"].text() == "file:///a.ptx");
}

TEST_CASE("run hands the buffer and the arguments to `warpsmith run`") {
  const std::string input =
      lsp::framed(R"({"id": 1, "method": "initialize"})") +
      lsp::framed(
          R"({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": "x:a", "version": 1, "text": )" +
          json_string(plain_source) + "}}}") +
      lsp::framed(
          R"({"id": 2, "method": "workspace/executeCommand", "params": {"command": "warpsmith.run", "arguments": [{"uri": "x:a", "arguments": ["f32x4"]}]}})");
  const std::string output = run_warpsmith({"lsp", "--trust"}, input).output;
  CHECK_MESSAGE(contains(output, "count"), output);
  CHECK(contains(output, R"("ok":false)"));
}

TEST_CASE("run from an editor keeps a kernel's sizes and the alignment of its tensor maps") {
  const std::string source =
      ".arch sm_90\n.kernel k\n.param n 4\n.param map 128 64\n.attribute reqntid, 384, 1, 1\n"
      ".attribute cta_per_cluster, 2, 1, 1\nEXIT;\n";
  const std::string input =
      lsp::framed(R"({"id": 1, "method": "initialize"})") +
      lsp::framed(
          R"({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": "x:a", "version": 1, "text": )" +
          json_string(source) + "}}}") +
      lsp::framed(
          R"({"id": 2, "method": "workspace/executeCommand", "params": {"command": "warpsmith.run", "arguments": [{"uri": "x:a", "arguments": ["u32=1", "f16x8x64:box8x64"]}]}})");
  const std::string output = run_on_mock_gpu({"lsp", "--trust"}, "", input).output;
  CHECK_MESSAGE(contains(output, "as the kernel states: --block 384 --cluster 2"), output);
  CHECK_MESSAGE(contains(output, R"(\na.sass: median)"), output);
}

}  // namespace
}  // namespace warpsmith::test
