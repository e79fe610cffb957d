// Show SASS: findings and lenses on the lines of a .cu or .ptx file, and its view.
#include <doctest/doctest.h>

#include "server/host/compiler_messages.hpp"
#include "server/ide/uri.hpp"
#include "tests/server/compiling_client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

// "line title" for each lens, one a line.
std::string lenses(CompilingClient& client, const std::string& name) {
  std::string text;
  for (const Value& lens : client->about("textDocument/codeLens", name).items())
    text += std::to_string(lens["range"]["start"]["line"].number() + 1) + ' ' +
            lens["command"]["title"].text() + '\n';
  return text;
}

std::string instructions_of(CompilingClient& client, const std::string& name, int line) {
  const std::string position = R"(, "position": {"character": 0, "line": )" + std::to_string(line - 1) + "}";
  return client->spots("view", client->about("warpsmith/instructionLines", name, position));
}

TEST_CASE("findings stand on the lines of a .cu file and its header, with their page") {
  CompilingClient client(
      {.settings = R"({"arch": "sm_90"})", .capabilities = R"({"textDocument": {"publishDiagnostics":
      {"codeDescriptionSupport": true, "relatedInformation": true}}})"});
  client.show_sass();
  CHECK(client.compilation()["message"].text() == "strided.cu for sm_90: 3 kernels, 3 findings");
  REQUIRE(client.findings("strided.cu") == "6 uncoalesced-access");
  const Value finding = client->diagnostics("strided.cu")[0];
  CHECK(client->spots("strided.cu", client->diagnostics("strided.cu")) ==
        "6:out[i] = 2 * gather<STRIDE>(in, i);");
  CHECK(finding["relatedInformation"][0]["location"]["uri"].text() == client->uri("strided.cuh"));
  CHECK(client.findings("strided.cuh") == "10 uncoalesced-access");
  CHECK(contains(client->diagnostics("strided.cuh")[0]["message"].text(), "and 1 more"));

  client->open("a.sass", replaced(plain_source, "FMUL", "FMULL"));
  const std::string page =
      ide::path_of_uri(client->diagnostics("a.sass")[0]["codeDescription"]["href"].text());
  CHECK(read_file(page).starts_with("# unknown-instruction"));
}

TEST_CASE("each kernel has its verdict above it, and says what it assumes until it has a launch") {
  CompilingClient client;
  client.show_sass();
  CHECK(lenses(client, "strided.cu").starts_with("3 "));
  CHECK(contains(lenses(client, "strided.cu"), "uncoalesced-access"));
  CHECK(contains(lenses(client, "strided.cu"), "\n4 assumes "));
  CHECK(contains(lenses(client, "strided.cuh"), "8 pick<16>: "));
  CHECK(contains(lenses(client, "strided.cuh"), "8 pick<32>: "));

  client->write("warpsmith.json", R"({"gpu": "h200", "launches": {"twice":
      {"grid": 4096, "block": 256, "arguments": ["f32x1048576", "f32x33554432"]}}})");
  client->server().poll_files();
  CHECK(contains(lenses(client, "strided.cu"), " on H200"));
  CHECK(!contains(lenses(client, "strided.cu"), "assumes"));
  CHECK(contains(lenses(client, "view"), " on H200"));

  client->write("warpsmith.json", R"({"launches": {"twice": {"arguments": ["f32x1"]}}})");
  client->server().poll_files();
  CHECK(client.findings("strided.cu") == "6 uncoalesced-access,3 bad-project");
}

TEST_CASE("the view quotes the source in place of .loc, and has the findings and no noise") {
  CompilingClient client;
  client.show_sass();
  const std::string& view = client->text("view");
  CHECK(!contains(view, ".loc"));
  CHECK(!contains(view, ".ptx_line"));
  CHECK(contains(view, "\n// strided.cuh:4: return in[i * stride];\n"));
  CHECK(client->diagnostics("view").column("code") ==
        "uncoalesced-access,uncoalesced-access,uncoalesced-access");
  CHECK(contains(client->spots("view", client->diagnostics("view")), "LDG.E"));
  CHECK(client->command("assemble", "view", R"(, "output": "v.cubin")")["ok"].text() == "true");
}

TEST_CASE("lines lead both ways, into headers, past outdated copies and through unsaved edits") {
  CompilingClient client;
  client.show_sass();
  const std::string source = R"({"uri": )" + json_string(client->uri("strided.cu")) + "}";
  client->open("a-copy.sass", client->request("warpsmith/extract", source)["text"].text());
  CHECK(contains(client->text("a-copy.sass"), ".loc"));
  CHECK(contains(instructions_of(client, "strided.cuh", 4), "LDG.E"));
  CHECK(!contains(instructions_of(client, "strided.cuh", 4), "FADD"));
  CHECK(contains(instructions_of(client, "strided.cu", 6), "FADD"));
  CHECK(!contains(instructions_of(client, "strided.cu", 6), "a-copy"));

  client->change("strided.cu", 0, 0, "// two\r\n// more\r\n");
  client->replace("strided.cu", "2 *", "3 *");
  CHECK(contains(instructions_of(client, "strided.cu", 8), "FADD"));
  CHECK(instructions_of(client, "strided.cu", 2).empty());
  CHECK(lenses(client, "strided.cu").starts_with("5 "));
  const Value header = client->at("warpsmith/sourceLine", "view", "|// strided.cuh:4");
  CHECK(header["uri"].text() == client->uri("strided.cuh"));
  CHECK(header["range"]["start"]["line"].number() == 3);
  CHECK(header["others"][0]["range"]["start"]["line"].number() == 7);
  CHECK(client.runs().size() == 2);
}

TEST_CASE("saving a source or a header compiles again, and an error takes the findings' place") {
  CompilingClient client;
  client.show_sass();
  client->replace("strided.cu", "2 *", "OOPS");
  client.save("strided.cu");
  CHECK(client.findings("strided.cu") == "6 not-compiled");
  CHECK(client.findings("strided.cuh").empty());
  CHECK(client.compilation()["state"].text() == "failed");
  CHECK(client.compilation()["text"].text() == client->text("view"));
  CHECK(lenses(client, "strided.cu").starts_with("3 outdated: "));

  client->replace("strided.cu", "OOPS", "2 *");
  client.save("strided.cu");
  CHECK(client.findings("strided.cu") == "6 uncoalesced-access");
  client->write("macros.h", "MENDED");
  client->server().poll_files();
  CHECK(client.findings("strided.cu").empty());
  CHECK(!contains(lenses(client, "strided.cu"), "uncoalesced-access"));
  CHECK(client.compilation()["text"].text() != client->text("view"));
  client->server().poll_files();
  client->settle();
  CHECK(client.runs().size() == 4);
  CHECK(client->stale_diagnostics() == 0);
}

TEST_CASE("a comment waives a finding on its line") {
  CompilingClient client;
  client.show_sass();
  client->replace("strided.cu", "(in, i);", "(in, i);  // allow(uncoalesced-access)");
  client.save("strided.cu");
  CHECK(client.findings("strided.cu").empty());
  CHECK(client.findings("strided.cuh") == "10 uncoalesced-access");
}

TEST_CASE("a compilation gives way to the next save, and can be cancelled") {
  CompilingClient client;
  client.show_sass();
  for (const char* text : {"// 1\n", "// MENDED\n"}) {
    client->change("strided.cu", 0, 0, text);
    client.save("strided.cu");
  }
  CHECK(client.findings("strided.cu").empty());
  CHECK(client.runs().size() == 2);
  client->replace("strided.cu", "MENDED", "");
  client.save("strided.cu");
  CHECK(client->notifications("warpsmith/compilation").back()["state"].text() == "compiling");
  client->notify("warpsmith/cancelCompilation", "{}");
  client->server().poll_files();
  CHECK(client.compilation()["state"].text() == "cancelled");
  CHECK(client.runs().size() == 2);
}

TEST_CASE("findings last until the source and its view are closed, or the user hides them") {
  CompilingClient client;
  client.show_sass();
  client->close("strided.cu");
  CHECK(client.findings("strided.cu") == "6 uncoalesced-access");
  client->close("view");
  CHECK(client.compilation()["state"].text() == "closed");
  CHECK(client.findings("strided.cuh").empty());

  client.show_sass();
  client->notify("warpsmith/forget", R"({"uri": )" + json_string(client->uri("strided.cu")) + "}");
  client->change("strided.cu", 0, 0, "\n");
  client.save("strided.cu");
  CHECK(client.findings("strided.cu").empty());
  CHECK(lenses(client, "strided.cu").empty());
  CHECK(client.runs().size() == 2);
}

TEST_CASE("findings stand on the lines of a .ptx file") {
  CompilingClient client(Greeting{});
  client.show_sass("strided.ptx");
  CHECK(client.findings("strided.ptx") ==
        "108 uncoalesced-access,75 uncoalesced-access,40 uncoalesced-access");
  CHECK(lenses(client, "strided.ptx").starts_with("15 "));
  CHECK(contains(instructions_of(client, "strided.ptx", 40), "LDG.E"));
  CHECK(contains(client->text("view"), "// strided.ptx:40: ld.global.f32"));
}

TEST_CASE("one finding covers the unrolled lines of PTX that names no source") {
  CompilingClient client(Greeting{});
  client->write("slow.cubin", read_file(client->path("unrolled.cubin")));
  client->write("unrolled.ptx", ".target sm_90\n" + std::string(1000, '\n'));
  client.show_sass("unrolled.ptx");
  CHECK(client->diagnostics("unrolled.ptx").column("code") == "shared-bank-conflict");
  CHECK(client->diagnostics("unrolled.ptx")[0]["range"]["start"]["line"].number() > 50);
}

TEST_CASE("the chip is asked for once, and flags come from the project and the settings") {
  CompilingClient client(Greeting{});
  CHECK(client->command("compile", "strided.cu")["needs"].text() == "arch");
  CHECK(client->command("compile", "strided.cu", R"(, "arch": "sm_86")")["ok"].text() == "true");
  CHECK(client->command("compile", "strided.cu")["ok"].text() == "true");
  CHECK(contains(client.runs().back(), "-arch=sm_86 -lineinfo"));

  client->write("build/compile_commands.json", R"([{"directory": ".", "file": "../strided.cu",
      "command": "nvcc -ccbin g++ -DSTRIDE=32 -arch=sm_80 -c ../strided.cu"}])");
  client->server().poll_files();
  client->settle();
  CHECK(contains(client.runs().back(), "-arch=sm_80"));
  client->notify("workspace/didChangeConfiguration", R"({"settings": {"flags": ["-Iinclude"]}})");
  client->settle();
  CHECK(contains(client.runs().back(), "-ccbin g++ -D STRIDE=32 -I " + client->path("include")));
}

TEST_CASE("an untrusted folder compiles nothing, and a source gets no answers meant for SASS") {
  CompilingClient client({.trusted = false});
  client->open("strided.cu", "__global__ void k() {}\n");
  CHECK(client->command("compile", "strided.cu")["needs"].text() == "trust");
  CHECK(client.runs().empty());
  CHECK(client->at("textDocument/hover", "strided.cu", "void").is_null());
  CHECK(client->about("textDocument/formatting", "strided.cu").is_null());
  CHECK(client->at("textDocument/codeAction", "strided.cu", "void").column("kind") == "source.compile");
  CHECK(client->notifications("textDocument/publishDiagnostics").empty());
}

TEST_CASE("the verdict of a kernel in SASS waits until its lens is resolved") {
  CompilingClient client(
      {.capabilities = R"({"textDocument": {"codeLens": {"resolveSupport": {"properties": ["command"]}}}})"});
  const std::string binary = R"({"id": "1:twice", "uri": )" + json_string(client->uri("slow.cubin")) + "}";
  client->open("a.sass", client->request("warpsmith/extract", binary)["text"].text());
  const Value lens = client->about("textDocument/codeLens", "a.sass")[1];
  REQUIRE(lens["command"].is_null());
  const std::string title = client->request("codeLens/resolve", lens.json())["command"]["title"].text();
  CHECK(contains(title, "uncoalesced-access"));
  CHECK(contains(title, "assumes"));
}

TEST_CASE("the errors of nvcc, its host compiler and ptxas are read") {
  std::string found;
  for (const auto& [path, line, text] : compiler_errors(
           "/a (1)/k.cu(3): error: expected a \";\"\r\n  int x\n/k.cu(4): warning #177-D: unused\n"
           "/k.cu(5): error #20014-D: calling a host function\n/a:b/k.cu:1:10: fatal error: h.cuh: No such "
           "file\n"
           "ptxas /k.ptx, line 4; error   : Not a name\nptxas fatal   : aborted\ncollect2: error: failed\n"))
    found += path + '|' + std::to_string(line) + '|' + text + '\n';
  CHECK(found ==
        "/a (1)/k.cu|3|expected a \";\"\n/k.cu|5|calling a host function\n/a:b/k.cu|1|h.cuh: No such file\n"
        "/k.ptx|4|Not a name\n");
}

}  // namespace
}  // namespace warpsmith::test
