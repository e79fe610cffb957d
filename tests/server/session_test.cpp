// The protocol itself: framing, the life cycle, cancellation and the order of work.
#include <doctest/doctest.h>

#include "server/ide/document.hpp"
#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

using lsp::Frame;
using lsp::framed;
using lsp::FrameReader;
using lsp::Lane;

int error_code(const Value& reply) { return reply["error"]["code"].number(); }

std::string hover_params(const Client& client, const std::string& name, std::string_view place) {
  return client.document_params(name,
                                R"(, "position": )" + client.position(name, client.offset(name, place)));
}

TEST_CASE("frames do not depend on how the bytes are cut") {
  const std::string bytes = framed("{}") + "content-length:3\r\nContent-Type: x\r\n\r\nabc" + "junk\r\n\r\n" +
                            framed("far too long") + "rest of a body" + framed("é") +
                            "Content-Length: -1\r\n\r\n" + framed("") + framed("end");
  const std::vector<Frame> whole = FrameReader(8).feed(bytes);
  std::string bodies;
  for (const Frame& frame : whole) bodies += (frame.fault.empty() ? frame.body : "!") + ',';
  CHECK(bodies == "{},abc,!,!,é,!,,end,");
  for (size_t step = 1; step < 40; ++step) {
    FrameReader reader(8);
    std::vector<Frame> frames;
    for (size_t at = 0; at < bytes.size(); at += step)
      std::ranges::move(reader.feed(bytes.substr(at, step)), std::back_inserter(frames));
    CHECK(frames == whole);
  }
}

TEST_CASE("a message past the limit is refused before its body comes") {
  const std::vector<Frame> frames = FrameReader().feed("Content-Length: 99999999999\r\n\r\n");
  REQUIRE(frames.size() == 1);
  CHECK(contains(frames[0].fault, "past the limit"));
}

TEST_CASE("requests are refused before initialize and after shutdown") {
  Client client({.initialize = false});
  CHECK(error_code(client.reply("workspace/symbol", "{}")) == -32002);
  CHECK(client.request("initialize", "{}")["capabilities"]["positionEncoding"].text() == "utf-16");
  CHECK(error_code(client.reply("initialize", "{}")) == -32600);
  CHECK(client.request("shutdown", "null").is_null());
  CHECK(error_code(client.reply("workspace/symbol", "{}")) == -32600);
  client.notify("exit", "null");
  CHECK(client.server().exit_status() == 0);
}

TEST_CASE("malformed messages are answered, and the server goes on") {
  Client client;
  client.open("a.sass", plain_source);
  const std::string deep = R"({"id": null, "method": "x", "params": )" + std::string(100'000, '[') +
                           std::string(100'000, ']') + "}";
  for (const std::string& body : std::vector<std::string>{"", "{", "[]", "7", R"({"id": {}, "method": "x"})",
                                                          R"({"method": 3})", "\"\xff\"", deep}) {
    client.send(body);
  }
  CHECK(client.replies("null").size() == 8);
  client.notify("textDocument/didOpen", R"({"textDocument": 4})");
  client.notify("textDocument/didChange", client.document_params("closed.sass"));
  client.notify("$/cancelRequest", "[]");
  client.notify("workspace/didChangeConfiguration", R"({"settings": {"warpsmith": {"arch": "sm_7"}}})");
  CHECK(contains(client.notifications("window/showMessage").at(0)["message"].text(),
                 "'sm_7' is no architecture"));
  CHECK(error_code(client.reply("no/such", "{}")) == -32601);
  CHECK(error_code(client.reply("textDocument/hover",
                                client.document_params("a.sass", R"(, "position": "x")"))) == -32602);
  CHECK(error_code(client.reply("textDocument/codeLens", client.document_params("closed.sass"))) == -32803);
  CHECK(client.about("textDocument/hover", "a.sass", R"(, "position": {"line": 1e30, "character": -4})")
            .is_null());
  CHECK(contains(client.hover("a.sass", "FM|UL"), "FMUL"));
}

TEST_CASE("a long text arrives as a short one does") {
  Client client;
  const std::string comment = R"(// \u00e9\ud83d\ude00 \"é\" \\\\ \/\t\r\n)";
  for (const int repeats : {1, 10'000}) {
    std::string text;
    for (int i = 0; i < repeats; ++i) text += comment;
    client.notify("textDocument/didOpen", R"({"textDocument": {"text": ")" + text +
                                              R"(.kernel \u006b\n// \\", "uri": )" +
                                              json_string(client.uri("a.sass")) + R"(, "version": 1}})");
    const Value symbol = client.about("textDocument/documentSymbol", "a.sass")[0];
    CHECK(symbol["name"].text() == "k");
    CHECK(symbol["range"]["start"]["line"].number() == repeats);
  }
  client.send('"' + std::string(70'000, 'x') + R"(\u12")");
  CHECK(error_code(client.replies("null").at(0)) == -32700);
}

TEST_CASE("a cancelled request gets one reply, which says so") {
  Client client;
  client.open("a.sass", plain_source);
  const std::string id =
      std::to_string(client.begin_request("textDocument/codeLens", client.document_params("a.sass")));
  client.notify("$/cancelRequest", R"({"id": )" + id + "}");
  client.settle();
  client.notify("$/cancelRequest", R"({"id": )" + id + "}");
  client.settle();
  REQUIRE(client.replies(id).size() == 1);
  CHECK(error_code(client.replies(id)[0]) == -32800);
}

TEST_CASE("only the latest version gets diagnostics, and a closed document has none") {
  Client client;
  client.open("a.sass", replaced(plain_source, "FMUL", "FMULL"));
  client.replace("a.sass", "FMULL", "FMULLL");
  client.replace("a.sass", "FMULLL", "FMUX");
  CHECK(client.spots("a.sass", client.diagnostics("a.sass")) == "13:FMUX");
  CHECK(client.notifications("textDocument/publishDiagnostics").size() == 1);
  client.replace("a.sass", "FMUX", "FMUY");
  client.close("a.sass");
  CHECK(client.diagnostics("a.sass").items().empty());
  CHECK(client.stale_diagnostics() == 0);
}

TEST_CASE("hover is answered while no analysis has run") {
  Client client;
  std::string long_kernel = plain_source;
  for (int i = 0; i < 6000; ++i) long_kernel += "--:-:-:-:1  NOP;\n";
  client.open("long.sass", long_kernel);
  client.open("perl.sass", "<CODE>\n1 while 1;\n</CODE>\n" + plain_source);
  for (const std::string name : {"long.sass", "perl.sass"}) {
    const int id =
        client.begin_request("textDocument/hover", hover_params(client, name, "0|4:-:-:Y:6  FMUL"));
    client.settle(Lane::interactive);
    CHECK(contains(client.replies(std::to_string(id)).at(0).json(),
                   name == "long.sass" ? "set by line 12" : "set by line 15"));
  }
  CHECK(client.notifications("textDocument/publishDiagnostics").empty());
}

TEST_CASE("columns count in the encoding that was agreed on") {
  for (const bool utf8 : {true, false}) {
    Client client({.utf8 = utf8});
    client.open("a.sass", ".arch sm_90\r\n.kernel k // é😀x\r\n\xc2\xa0MOVE R0, R1;\r\nEXIT;");
    client.replace("a.sass", "x\r\n", "\r\n");
    const Value first = client.diagnostics("a.sass")[0];
    CHECK(first["code"].text() == "unknown-instruction");
    CHECK(first["range"]["start"].json() ==
          (utf8 ? R"({"character":2,"line":2})" : R"({"character":1,"line":2})"));
  }
}

TEST_CASE("UTF-16 columns after characters of every length") {
  const ide::Document document("x:a", 1, "😀\nlong enough aé€😀z");
  const uint32_t z = document.size() - 1;
  CHECK(document.position(z, ide::Encoding::utf16).column == 17);
  CHECK(document.offset({1, 17}, ide::Encoding::utf16) == z);
  CHECK(document.offset({1, 16}, ide::Encoding::utf16) == z);
  CHECK(document.position(4, ide::Encoding::utf16).column == 2);
}

TEST_CASE("a long dump gets its first diagnostics early, and no more than the limit") {
  Client client;
  std::string kernel = ".kernel k\n--:-:-:-:1  MOVE R0, RZ;\n--:-:-:-:5  EXIT;\n" + std::string(40, '\n');
  std::string text = ".arch sm_90\n";
  for (int i = 0; i < 600; ++i) text += replaced(kernel, ".kernel k", ".kernel k" + std::to_string(i));
  client.open("a.sass", text);
  const std::vector<Value> last = client.diagnostics("a.sass").items();
  const std::vector<Value> published = client.notifications("textDocument/publishDiagnostics");
  REQUIRE(published.size() == 2);
  CHECK(published[0]["diagnostics"][0].json() == last[0].json());
  CHECK(last.size() == 501);
  CHECK(contains(last.back()["message"].text(), "100 more errors"));
}

TEST_CASE("the program serves its standard input, and exits when that ends") {
  const std::string start =
      framed(R"({"id": 1, "method": "initialize", "params": {}})") + "junk\r\n\r\n" +
      framed(
          R"({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": "x:a", "version": 1, "text": )" +
          json_string(plain_source) + "}}}") +
      framed(
          R"({"id": "two", "method": "textDocument/codeLens", "params": {"textDocument": {"uri": "x:a"}}})");
  const ProcessResult left = run_warpsmith({"lsp"}, start);
  CHECK(left.ending == ProcessResult::Ending::exited);
  CHECK(left.status == 1);
  CHECK(contains(left.output, "13 instructions"));
  for (const Frame& frame : FrameReader().feed(left.output))
    CHECK(Value(frame.body)["jsonrpc"].text() == "2.0");
  CHECK(run_warpsmith({"lsp", "--stdio"},
                      start + framed(R"({"id": 3, "method": "shutdown"})") + framed(R"({"method": "exit"})"))
            .succeeded());
}

}  // namespace
}  // namespace warpsmith::test
