// Clients other than ours: what they can do, what they send, and how they go away.
#include <doctest/doctest.h>

#include <filesystem>

#include "server/ide/markdown.hpp"
#include "server/ide/uri.hpp"
#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

const std::string with_hazard = replaced(plain_source, "04:", "--:");

std::string execute(const Value& command) {
  return R"({"command": )" + command["command"].json() + R"(, "arguments": )" + command["arguments"].json() +
         "}";
}

TEST_CASE("a client that declares nothing gets only what every client knows") {
  Client client({.capabilities = R"({"workspace": {"applyEdit": true}})"});
  CHECK(client.offered()["renameProvider"].json() == "true");
  CHECK(client.offered()["codeActionProvider"].json() == "true");
  CHECK(client.notifications("client/registerCapability").empty());
  client.open("a.sass", with_hazard);
  const Value hover = client.at("textDocument/hover", "a.sass", "FMUL R5, R|4")["contents"];
  CHECK(hover["kind"].text() == "plaintext");
  CHECK(hover["value"].text().starts_with("R4: general register 4"));
  CHECK(ide::as_plain_text("**a** " + ide::as_code("`b**\\") + ide::as_prose(" *c*")) == "a `b**\\ *c*");
  CHECK(
      client
          .at("textDocument/signatureHelp", "a.sass", "FMUL R5, |")["signatures"][0]["parameters"][0]["label"]
          .json() == R"("R")");
  CHECK(client.about("textDocument/documentSymbol", "a.sass").column("kind") == "12,7,7,13");
  for (const Value& item : client.at("textDocument/completion", "a.sass", "MOV R6, |").items())
    REQUIRE(item["kind"].number() <= 18);
  CHECK(!contains(client.at("textDocument/completion", "a.sass", "EXIT;\n|").json(), "insertTextFormat"));
  CHECK(!contains(client.diagnostics("a.sass").json(), "relatedInformation"));
  CHECK(contains(client.diagnostics("a.sass").column("message"), "\na.sass:12: "));

  const Value action = client.at("textDocument/codeAction", "a.sass", "FMUL")[0];
  CHECK(action["edit"].is_null());
  client.request("workspace/executeCommand", execute(action));
  client.apply(
      "a.sass",
      client.notifications("workspace/applyEdit").at(0)["edit"]["changes"][client.uri("a.sass").c_str()]);
  CHECK(client.text("a.sass") == plain_source);
}

TEST_CASE("a client that can watch files is asked to") {
  const Client client;
  const Value asked = client.notifications("client/registerCapability").at(0)["registrations"][0];
  CHECK(asked["registerOptions"]["watchers"].column("globPattern") ==
        "**/*.sass,**/*.nvsass,**/*.cubin,**/warpsmith.json");
}

TEST_CASE("settings are taken plain, or under a name") {
  for (const std::string form : {"@", R"({"settings": @})", R"({"warpsmith": @})"}) {
    CAPTURE(form);
    Client client({.options = replaced(form, "@", R"({"arch": "sm_86"})")});
    const auto status = [&] { return client.settle(), client.notifications("warpsmith/status").back(); };
    client.open("a.sass", "EXIT;\n");
    client.notify("workspace/didChangeConfiguration", R"({"settings": {}})");
    CHECK(status()["arch"].text() == "sm_86");
    CHECK(status()["overridden"].is_null());
    client.notify("workspace/didChangeConfiguration",
                  R"({"settings": )" + replaced(form, "@", R"({"arch": "sm_75"})") + "}");
    client.change("a.sass", 0, 0, ".arch sm_90\n");
    CHECK(status()["overridden"].text() == "sm_75");
  }
}

TEST_CASE("Assemble and Insert are code actions, and a command needs no open file") {
  Client client;
  client.open("a.sass", plain_source);
  const Value actions = client.at("textDocument/codeAction", "a.sass", ".arch");
  REQUIRE(actions.column("kind") == "source.insert,source.assemble");
  CHECK(client.request("workspace/executeCommand", execute(actions[1]["command"]))["output"].text() ==
        client.path("a.cubin"));
  CHECK(client.request("workspace/executeCommand", R"({"command": "warpsmith.assemble"})")["ok"].text() ==
        "true");
  client.replace("a.sass", "0.5", "2.5");
  const Value insert = client.at("textDocument/codeAction", "a.sass", ".arch")[0];
  CHECK(insert["title"].text() == "Insert into a.cubin");
  CHECK(client.request("workspace/executeCommand", execute(insert["command"]))["ok"].text() == "true");
  client.write("closed.sass", plain_source);
  CHECK(client.command("assemble", "closed.sass")["ok"].text() == "true");
  CHECK(contains(client.command("assemble", "none.sass")["message"].text(), "there is no file"));
}

std::string change_params(const Client& client, const std::string& changes) {
  return R"({"textDocument": {"version": 2, "uri": )" + json_string(client.uri("a.sass")) +
         R"(}, "contentChanges": [)" + changes + "]}";
}

TEST_CASE("a change with an invalid character arrives, and keeps the columns after it") {
  for (const std::string bad : {R"(\ud83d)", R"(\ude00)", "\xe9", "\xc0"}) {
    for (const size_t padding : {0, 70'000}) {
      Client client({.utf8 = false});
      client.open("a.sass", "");
      const std::string text = R"(.arch sm_90\n.kernel k\nMOV R0, /* )" + bad +
                               R"( */ 0x1;\nEXIT; // \\ud83d\ud83d\ude00)" + std::string(padding, 'x');
      client.notify("textDocument/didChange",
                    change_params(client, R"({"text": ")" + text + R"("}, {"text": "2", "range":
          {"start": {"line": 2, "character": 18}, "end": {"line": 2, "character": 19}}})"));
      const Value result = client.command("assemble", "a.sass");
      REQUIRE_MESSAGE(result["ok"].text() == "true", result["message"].text());
      CHECK((read_file(client.path("a.cubin")) ==
             assemble_text(".arch sm_90\n.kernel k\nMOV R0, 0x2;\nEXIT;\n")));
    }
  }
}

TEST_CASE("after a change that was lost, nothing is built from the old text") {
  for (const char* change : {R"({"text": "x", "range": 7})", R"({"text": "x)"}) {
    Client client;
    client.open("a.sass", plain_source);
    client.notify("textDocument/didChange", change_params(client, change));
    CHECK(contains(client.command("assemble", "a.sass")["message"].text(), "did not reach warpsmith"));
    client.close("a.sass");
    client.open("a.sass", plain_source);
    CHECK(client.command("assemble", "a.sass")["ok"].text() == "true");
  }
}

// Its nvcc says that it has started, and then has a child that never ends. Both hold the pipe `alive` open,
// so the script can read that to its end only once they are gone.
struct EndlessCompiler {
  TemporaryFolder folder;

  EndlessCompiler() {
    write_file(folder.path("k.cu"), "");
    write_file(folder.path("nvcc"), "#!/bin/sh\nexec 3>alive\n: >\"$TMPDIR/left\"\necho >&3\nsleep 600\n");
    std::filesystem::permissions(folder.path("nvcc"), std::filesystem::perms::owner_all);
    const std::string extract = R"({"id": 2, "method": "warpsmith/extract", "params": {"uri": )" +
                                json_string(ide::uri_of_path(folder.path("k.cu"))) + "}}";
    write_file(folder.path("start"),
               lsp::framed(R"({"id": 1, "method": "initialize"})") + lsp::framed(extract));
    write_file(folder.path("cancel"), lsp::framed(R"({"method": "$/cancelRequest", "params": {"id": 2}})"));
    write_file(folder.path("exit"), lsp::framed(R"({"method": "exit"})"));
  }

  // Runs `stop` once the compiler runs. Descriptor 4 is warpsmith's input, and $client a process to end.
  std::string output(const std::string& arguments, const std::string& stop) const {
    const std::string script = R"(mkdir tmp; mkfifo alive input
        sleep 600 >/dev/null 2>&1 & client=$!
        PATH=$PWD:$PATH TMPDIR=$PWD/tmp perl -e '$SIG{INT} = "DEFAULT"; exec @ARGV' "$0" )" +
                               arguments + R"( <input &
        exec 4>input; cat start >&4
        exec 5<alive; read -r _ <&5
        )" + stop + R"(
        cat <&5; exec 4>&-; wait $!; echo "status $?"; kill $client; rmdir tmp && echo clean)";
    const ProcessResult result = run_process({"sh", "-c", script, program_path()},
                                             {.time_limit_ms = 120'000, .folder = folder.path()});
    REQUIRE((result.ending == ProcessResult::Ending::exited));
    CHECK(result.output.ends_with("clean\n"));
    return result.output;
  }
};

TEST_CASE("cancel, exit and signals end the compiler, and leave none of its files") {
  CHECK(contains(EndlessCompiler().output("lsp --trust", "cat cancel >&4"), "-32800"));
  CHECK(contains(EndlessCompiler().output("lsp --trust", "cat exit >&4"), "status 1\n"));
  CHECK(contains(EndlessCompiler().output("lsp --trust", "kill $!"), "status 143"));
  CHECK(contains(
      EndlessCompiler().output("lsp --trust --clientProcessId=$client", "kill $client; wait $client"),
      "status 1\n"));
  CHECK(contains(EndlessCompiler().output("extract k.cu", "kill -INT $!"), "status 130"));
}

}  // namespace
}  // namespace warpsmith::test
