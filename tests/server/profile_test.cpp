// A profile as hints on SASS, CUDA and PTX lines, and the picture of a compiled kernel.
#include <doctest/doctest.h>

#include "tests/server/compiling_client.hpp"

namespace warpsmith::test {
namespace {

// Its counts are made up, so that the shares are round.
const std::string profile = R"(, "profile": "twice.csv")";

// "line label" for each hint, one a line.
std::string hints(CompilingClient& client, const std::string& name) {
  std::string text;
  for (const Value& hint : client->about("textDocument/inlayHint", name).items()) {
    const Value label = hint["label"];
    text += std::to_string(hint["position"]["line"].number() + 1) + ' ';
    text +=
        label.json().starts_with('[') ? label[0]["value"].text() + label[1]["value"].text() : label.text();
    text += '\n';
  }
  return text;
}

TEST_CASE("a profile shows on the lines of CUDA C++, of a header and of PTX") {
  CompilingClient client;
  CHECK(client->command("profile", "strided.cu", profile)["message"].text() ==
        "Showing the samples of twice");
  CHECK(hints(client, "strided.cu") ==
        "5 10% (wait 100%)\n6 90% (long_scoreboard 89%, lg_throttle 11%), waits for LDG.E at line 6\n");
  CHECK(hints(client, "strided.cuh") == "4 10% (lg_throttle 100%), causes 90%\n");
  client.show_sass("strided.ptx");
  CHECK(
      contains(hints(client, "strided.ptx"), "42 80% (long_scoreboard 100%), waits for LDG.E at line 40\n"));
  CHECK(client->command("profile", "strided.cu")["ok"].text() == "true");
  CHECK(hints(client, "strided.cu").empty());
}

TEST_CASE("a stall in SASS leads to its cause, until the code changes") {
  CompilingClient client({.trusted = false});
  const std::string binary = R"({"id": "1:twice", "uri": )" + json_string(client->uri("slow.cubin")) + "}";
  client->open("a.sass", client->request("warpsmith/extract", binary)["text"].text());
  REQUIRE(client->command("profile", "a.sass", profile)["ok"].text() == "true");
  const Value waiter = client->about("textDocument/inlayHint", "a.sass")[2];
  CHECK(waiter["label"][0]["value"].text() == "80% (long_scoreboard 100%), waits for ");
  CHECK(contains(client->spots("a.sass", Value('[' + waiter["label"][1]["location"].json() + ']')),
                 "LDG.E R2"));
  CHECK(contains(waiter["tooltip"].text(), "80 of the kernel's 100 samples"));

  client->replace("a.sass", "FADD", "FMUL");
  CHECK(hints(client, "a.sass").empty());
  CHECK(contains(client->command("profile", "a.sass", profile)["message"].text(), "measured on other code"));
  CHECK(contains(client->command("profile", "a.sass", R"(, "profile": "strided.cu")")["message"].text(),
                 "strided.cu"));
  client->write("a.ncu-rep", std::string("NVR\0", 4));
  CHECK(client->command("profile", "a.sass", R"(, "profile": "a.ncu-rep")")["needs"].text() == "trust");
}

TEST_CASE("the picture of a CUDA kernel has its launch and profile, and leads to its lines") {
  CompilingClient client;
  client->write(
      "warpsmith.json",
      R"({"launches": {"twice": {"grid": 4096, "block": 256, "arguments": ["f32x1048576", "f32x33554432"]}}})");
  client.show_sass();
  client->command("profile", "strided.cu", profile);
  const Value picture = client->about("warpsmith/picture", "strided.cu", R"(, "line": 5)");
  CHECK(picture["kernel"].text() == "twice");
  CHECK(picture["line"].number() == 2);
  CHECK(picture["uris"][client->path("strided.cu").c_str()].text() == client->uri("strided.cu"));
  for (const std::string part :
       {"µs", "uncoalesced-access", "long_scoreboard", "out[i] = 2 * gather&#60;STRIDE&#62;"})
    CHECK_MESSAGE(contains(picture["html"].text(), part), part);
  CHECK(client->about("warpsmith/picture", "view", R"(, "id": "sm_90 twice")")["html"].text() ==
        picture["html"].text());
  CHECK(contains(client
                     ->about("warpsmith/picture", "strided.cuh",
                             R"(, "line": 7, "id": "sm_90 _Z4pickILi16EEvPfPKf")")["kernel"]
                     .text(),
                 "pick<16>"));
}

}  // namespace
}  // namespace warpsmith::test
