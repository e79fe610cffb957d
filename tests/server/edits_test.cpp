// Whatever the edits and whatever the order of the work, the results are those of a fresh open.
#include <doctest/doctest.h>
#include <algorithm>
#include <utility>

#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

const std::vector<std::string> snippets = {"",
                                           "\n",
                                           "\r\n",
                                           " ",
                                           ";",
                                           "1",
                                           "R",
                                           "é",
                                           "// 😀 ü\r\n",
                                           ".kernel extra\n",
                                           ".kernel",
                                           ".arch sm_80\r\n",
                                           "loop:\n",
                                           "Function : f\n",
                                           "--:-:-:-:1  FFMA R8, R4, R6, R2;\r\n",
                                           "--:-:0:-:1  LDS R4, [R0];\n",
                                           "    IADD3 R4, R4, 0x1, RZ;\n",
                                           "4x<2>",
                                           "<COMMENT>\n",
                                           "</COMMENT>\n",
                                           "<SCHEDULE_BLOCK>\n",
                                           "</SCHEDULE_BLOCK>\n",
                                           "<INCLUDE file=\"tail.sass\"/>\n"};

const std::vector<std::string> about_documents = {
    "textDocument/inlayHint",    "textDocument/codeLens",   "textDocument/documentSymbol",
    "textDocument/foldingRange", "textDocument/formatting", "textDocument/semanticTokens/full",
    "textDocument/codeAction",   "warpsmith/preview",       "warpsmith/picture"};
const std::vector<std::string> about_places = {"textDocument/hover",        "textDocument/documentHighlight",
                                               "textDocument/definition",   "textDocument/references",
                                               "textDocument/completion",   "textDocument/signatureHelp",
                                               "textDocument/prepareRename"};

// The nearest place at or before `offset` that a protocol position can name.
size_t place_at(const std::string& text, size_t offset) {
  offset = std::min(offset, text.size());
  while (offset > 0 && ((text[offset] & 0xc0) == 0x80 || text[offset - 1] == '\r')) --offset;
  return offset;
}

void edit(Client& client, const std::string& name, std::mt19937& random) {
  const std::string& text = client.text(name);
  size_t begin = place_at(text, random() % (text.size() + 1));
  if (random() % 2 == 0) begin = begin == 0 ? 0 : text.rfind('\n', begin - 1) + 1;
  const size_t length = random() % 3 == 0 ? random() % (random() % 8 == 0 ? 400 : 12) : 0;
  client.change(name, begin, place_at(text, begin + length), snippets[random() % snippets.size()]);
}

std::string position_params(const Client& client, const std::string& name, std::mt19937& random) {
  const size_t offset = place_at(client.text(name), random() % (client.text(name).size() + 1));
  return client.document_params(name, R"(, "position": )" + client.position(name, offset));
}

// Without what differs between two sessions: the folder, and the numbers of versions.
std::string comparable(const Client& client, const Value& value) {
  std::string json = replaced(value.json(), client.path(""), "");
  for (size_t at = 0; (at = json.find("\"version\":")) != std::string::npos;)
    json.erase(at, json.find_first_of(",}", at) - at);
  return json;
}

void compare(Client& edited, Client& fresh, const std::string& name, std::mt19937& random) {
  INFO(edited.text(name));
  CHECK(comparable(edited, edited.diagnostics(name)) == comparable(fresh, fresh.diagnostics(name)));
  const auto compare_replies = [&](const std::string& method, const std::string& params) {
    INFO(method, params);
    const Value reply = edited.reply(method, params);
    CHECK(reply["error"]["code"].json() != "-32603");
    CHECK(
        comparable(edited, reply["result"]) ==
        comparable(fresh, fresh.reply(method, replaced(params, edited.path(""), fresh.path("")))["result"]));
  };
  for (const std::string& method : about_documents) compare_replies(method, edited.document_params(name));
  for (const std::string& method : about_places)
    compare_replies(method, position_params(edited, name, random));
}

void run_session(unsigned seed, const std::string& start) {
  INFO("seed ", seed);
  std::mt19937 random(seed);
  const Greeting greeting{.utf8 = seed % 2 == 0, .settings = R"({"inlayHints": {"cycles": true}})"};
  Client client(greeting);
  client.open("main.sass", seed % 4 < 2 ? start : replaced(start, "\n", "\r\n"));
  client.open("tail.sass", fragment);
  std::vector<int> requests;
  for (int round = 0; round < 25; ++round) {
    const std::string name = random() % 6 == 0 ? "tail.sass" : "main.sass";
    edit(client, name, random);
    const auto& methods = random() % 2 == 0 ? about_documents : about_places;
    requests.push_back(
        client.begin_request(methods[random() % methods.size()], position_params(client, name, random)));
    if (random() % 4 == 0)
      client.notify("$/cancelRequest",
                    R"({"id": )" + std::to_string(requests[random() % requests.size()]) + "}");
    for (unsigned steps = random() % 16; steps > 0; --steps) client.step(random);
  }
  client.settle();
  CHECK(client.stale_diagnostics() == 0);
  for (const int id : requests) CHECK(client.replies(std::to_string(id)).size() == 1);

  Client fresh(greeting);
  for (const std::string name : {"tail.sass", "main.sass"}) fresh.open(name, client.text(name));
  for (const std::string name : {"tail.sass", "main.sass"}) compare(client, fresh, name, random);
}

// WARPSMITH_SEEDS=1000 makes a longer run.
unsigned seed_count() {
  const char* wanted = std::getenv("WARPSMITH_SEEDS");
  return wanted != nullptr ? std::stoul(wanted) : 4;
}

TEST_CASE("seeded random edits of a source with several kernels") {
  const std::string kernel = plain_source.substr(plain_source.find(".kernel"));
  const std::string text = plain_source + replaced(kernel, "scale", "second // ñ😀") +
                           replaced(replaced(kernel, "scale", "third"), "04:", "--:");
  for (unsigned seed = 0; seed < seed_count(); ++seed) run_session(seed, text);
}

// Long enough to be analysed anew only around an edit.
std::string long_kernel(std::string_view control, int loops) {
  std::string text = ".arch sm_90\n.kernel long\n.shared 64\n";
  for (int loop = 0; loop < loops; ++loop) {
    const std::string label = "loop" + std::to_string(loop);
    text += label + ":\n";
    for (const std::string& line :
         std::vector<std::string>{"LDS R4, [RZ]", "FADD R5, R4, R4", "FMUL R6, R5, R5", "STS [RZ], R6",
                                  "ISETP.LT.AND P0, PT, R5, RZ, PT", "@P0 BRA " + label})
      text += std::string(control) + line + ";\n";
  }
  return text + std::string(control) + "EXIT;\n";
}

TEST_CASE("seeded random edits of a long kernel") {
  for (unsigned seed = 0; seed < seed_count(); seed += 2)
    run_session(seed, long_kernel(seed % 4 == 0 ? "" : "01:-:0:Y:d ", 160));
}

TEST_CASE("seeded random edits of a kernel that is long enough for several threads") {
  for (unsigned seed = 0; seed < seed_count(); seed += 4)
    run_session(seed, long_kernel(seed % 8 == 0 ? "" : "01:-:0:Y:d ", 400));
}

TEST_CASE("seeded random edits of a long kernel with names, blocks and Perl") {
  std::string text = replaced(replaced(long_kernel("", 120), "R5", "sum"), "R6", "square");
  text = replaced(replaced(text, "LDS", "<SCHEDULE_BLOCK>\nLDS"), "@P0", "</SCHEDULE_BLOCK>\n@P0");
  text = replaced(text, ".shared 64\n",
                  ".shared 64\n<REGISTER_MAPPING>\nauto : sum, square\n</REGISTER_MAPPING>\n");
  for (unsigned seed = 0; seed < seed_count(); seed += 2)
    run_session(seed, seed % 4 == 0 ? text : replaced(text, "loop7:\n", "loop7:\n[+ 'NOP;' +]\n"));
}

TEST_CASE("positions in a long kernel follow edits of several lines and of wide characters") {
  Client client({.utf8 = false});
  client.open("a.sass", long_kernel("", 160));
  const auto marked = [&] { return client.spots("a.sass", client.diagnostics("a.sass")); };
  client.replace("a.sass", "loop150:\nLDS R4", "loop150:\nLDX R4");
  CHECK(marked().ends_with("1055:LDX"));
  client.replace("a.sass", "loop9:\n", "loop9:\nNOP;\n\nNOP;\n");
  CHECK(marked().ends_with("1058:LDX"));
  client.replace("a.sass", "NOP;\n\nNOP;", "NOP;");
  CHECK(marked().ends_with("1056:LDX"));
  client.replace("a.sass", "LDX", "/* 😀 */ LDX");
  CHECK(marked().ends_with("1056:LDX"));
}

TEST_CASE("only a general register's hint has a bank") {
  Client client;
  client.open("a.sass",
              ".arch sm_90\n.kernel k\n<REGISTER_MAPPING>\n5 : x\nP 3 : less\n</REGISTER_MAPPING>\n"
              "--:-:-:-:5 ISETP.LT.AND less, PT, x, RZ, PT;\n--:-:-:-:5 EXIT;\n");
  CHECK(client.about("textDocument/inlayHint", "a.sass").column("label") == "P3,R5 b1");
}

TEST_CASE("a long preview arrives whole") {
  Client client;
  client.open("a.sass", long_kernel("", 600));
  const Value preview = client.about("warpsmith/preview", "a.sass");
  const std::string text = preview["text"].text();
  CHECK(text.size() > 128 * 1024);
  CHECK(std::ranges::count(text, ';') == 3601);
  CHECK(std::ranges::count(text, '\n') == std::ssize(preview["lines"].items()));
}

TEST_CASE("of very many names, completion offers those that fit, and asks to be asked again") {
  Client client;
  client.open("a.sass",
              ".arch sm_90\n<REGISTER_MAPPING>\nauto ~ low<0-299>, high<0-299>, wide\n</REGISTER_MAPPING>\n"
              ".kernel k\nFADD R0, R1, wi;\nFADD R0, R1, Hg29;\nEXIT;\n");
  const Value list = client.at("textDocument/completion", "a.sass", "wi|;");
  CHECK(list["isIncomplete"].text() == "true");
  CHECK(list["items"].column("label").starts_with("cx,wide,"));
  CHECK(list["items"].column("label").find("low") == std::string::npos);
  CHECK(client.at("textDocument/completion", "a.sass", "Hg29|")["items"].column("label").starts_with(
      "cx,high29,high129,"));
}

TEST_CASE("seeded: the tokens, hints and formatting of some lines are those of the whole text") {
  for (unsigned seed = 0; seed < seed_count(); ++seed) {
    std::mt19937 random(seed);
    Client client;
    client.open("tail.sass", fragment);
    client.open("a.sass", macro_source);
    for (int round = 0; round < 10; ++round) {
      edit(client, "a.sass", random);
      const std::string& text = client.text("a.sass");
      INFO(text);
      std::string edits, hints;
      size_t numbers = 0;
      const auto add_edits = [&](const Value& list) {
        for (const Value& one : list.items()) edits += one.json();
      };
      for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
        end = std::min(text.find('\n', begin), text.size());
        const std::string range = R"(, "range": )" + client.range("a.sass", begin, place_at(text, end));
        add_edits(client.about("textDocument/rangeFormatting", "a.sass", range));
        for (const Value& hint : client.about("textDocument/inlayHint", "a.sass", range).items())
          hints += hint.json();
        numbers += client.about("textDocument/semanticTokens/range", "a.sass", range)["data"].items().size();
      }
      const std::string by_lines = std::exchange(edits, {});
      add_edits(client.about("textDocument/formatting", "a.sass"));
      CHECK(by_lines == edits);
      edits.clear();
      add_edits(client.about("textDocument/inlayHint", "a.sass",
                             R"(, "range": )" + client.range("a.sass", 0, text.size())));
      CHECK(hints == edits);
      CHECK(numbers == client.about("textDocument/semanticTokens/full", "a.sass")["data"].items().size());
    }
  }
}

TEST_CASE("a change drops the requests that an editor repeats, and no others") {
  Client client;
  client.open("a.sass", plain_source);
  client.open("b.sass", plain_source);
  const auto begin = [&](const std::string& method, const std::string& name) {
    return std::to_string(client.begin_request("textDocument/" + method, client.document_params(name)));
  };
  const std::string dropped = begin("inlayHint", "a.sass"), kept = begin("formatting", "a.sass");
  const std::string elsewhere = begin("inlayHint", "b.sass");
  client.change("a.sass", 0, 0, "\n");
  client.settle();
  CHECK(client.replies(dropped).at(0)["error"]["code"].number() == -32801);
  CHECK(client.replies(kept).at(0)["error"].is_null());
  CHECK(client.replies(elsewhere).at(0)["error"].is_null());
}

TEST_CASE("the repair of a long kernel is worked out when it is chosen") {
  Client client({.capabilities = R"({"workspace": {"workspaceEdit": {"documentChanges": true}},
      "textDocument": {"codeAction": {
      "codeActionLiteralSupport": {}, "dataSupport": true, "resolveSupport": {"properties": ["edit"]}}}})"});
  client.open("a.sass", long_kernel("01:-:-:Y:d ", 340));
  const size_t place = client.offset("a.sass", "|FADD");
  const std::vector<Value> actions =
      client
          .about("textDocument/codeAction", "a.sass", R"(, "range": )" + client.range("a.sass", place, place))
          .items();
  const auto repair = std::ranges::find_if(
      actions, [](const Value& own) { return contains(own["title"].text(), "Mend all"); });
  REQUIRE(repair != actions.end());
  CHECK((*repair)["edit"].is_null());
  client.apply(client.request("codeAction/resolve", repair->json())["edit"]);
  CHECK(client.errors("a.sass").empty());
  CHECK(
      contains(client.reply("codeAction/resolve", repair->json())["error"]["message"].text(), "has changed"));
}

TEST_CASE("seeded random edits of a listing") {
  for (unsigned seed = 0; seed < seed_count(); ++seed) run_session(seed, listing("sm_50") + listing("sm_90"));
}

TEST_CASE("seeded random edits of a source with macros and its fragment") {
  for (unsigned seed = 0; seed < seed_count(); ++seed) run_session(seed, macro_source);
}

TEST_CASE("seeded random edits of kernels that each name their registers") {
  std::string text = ".arch sm_90\n";
  for (const char* name : {"first", "second"}) {
    text += std::string(".kernel ") + name +
            "\n<REGISTER_MAPPING>\n  4-9 ~ x, y\n</REGISTER_MAPPING>\n<SCHEDULE_BLOCK>\n" +
            "S2R x, SR_TID.X;\nIADD3 y, x, 4x<3>, RZ;\nSTS [y], x;\n</SCHEDULE_BLOCK>\nEXIT;\n";
  }
  Client client;
  client.open("a.sass", text);
  CHECK(client.spots("a.sass", client.at("textDocument/definition", "a.sass",
                                         "|x;\n</SCHEDULE_BLOCK>\nEXIT;\n")) == "4:x");
  CHECK(client.spots("a.sass", client.about("textDocument/definition", "a.sass",
                                            R"(, "position": {"line": 16, "character": 4})")) == "14:x");
  for (unsigned seed = 0; seed < seed_count(); ++seed) run_session(seed, text);
}

TEST_CASE("a kernel that was not edited cites the lines that it has now") {
  Client client;
  const std::string broken = replaced(plain_source.substr(plain_source.find(".kernel")), "04:", "--:");
  client.open("a.sass", plain_source + replaced(broken, "scale", "other"));
  CHECK(contains(client.diagnostics("a.sass").column("message"), "line 29"));
  client.replace("a.sass", "loop:", "\n\nloop:");
  CHECK(contains(client.diagnostics("a.sass").column("message"), "line 31"));
}

}  // namespace
}  // namespace warpsmith::test
