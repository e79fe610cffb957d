// Text from other tools, in an editor.
#include <doctest/doctest.h>

#include "tests/server/client.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {

TEST_CASE("the listings of other tools get hovers, and at most one note") {
  for (const auto& [name, place] : {std::pair{"julia.sass", "S2|R"},
                                    {"compiler-explorer.sass", "S2|R"},
                                    {"cuda-gdb.txt", "S2|R"},
                                    {"nsight.csv", "IAD|D3"},
                                    {"excerpt.sass", "FF|MA R9"}}) {
    Client client;
    client.open(name, read_source("tests/syntax/data/pasted/" + std::string(name)));
    CHECK_MESSAGE(client.diagnostics(name).items().size() == 1, client.diagnostics(name).json());
    CHECK_MESSAGE(contains(client.hover(name, place), replaced(place, "|", "").substr(0, 3)), name);
  }
}

TEST_CASE("a pasted listing is checked and mended where it stands") {
  const std::string code =
      "\x1b[1m.arch\x1b[0m\u00a0sm_90\n.kernel\u00a0k\n--:-:1:-:2 S2R R0, SR_TID.X;\n"
      "--:-:-:-:5\u00a0\x1b[31mIADD3\x1b[0m R2,\u00a0R0, 0x1, RZ;\n--:-:-:-:5 EXIT;\n";
  for (const std::string& text : {code, "Is this right?\n```\n$ cat k.sass\n" + code + "```\nThanks!\n"}) {
    Client client;
    client.open("a.sass", text);
    CHECK(client.diagnostics("a.sass").column("code") == "missing-wait");
    CHECK(client.spots("a.sass", client.diagnostics("a.sass")).ends_with(":R0"));
    CHECK(contains(client.hover("a.sass", "IAD|D3"), "IADD3"));
    client.replace("a.sass", "--:-:-:-:5\u00a0", "01:-:-:-:5\u00a0");
    CHECK(client.diagnostics("a.sass").items().empty());
  }
}

}  // namespace warpsmith::test
