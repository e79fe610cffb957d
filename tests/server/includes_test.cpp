// Diagnostics and fixes where the code comes from includes and Perl.
#include <doctest/doctest.h>

#include <filesystem>

#include "tests/server/client.hpp"
#include "tests/server/samples.hpp"

namespace warpsmith::test {
namespace {

const std::string heading = ".arch sm_90\n.kernel k\n";
const std::string ending = "--:-:-:-:5  EXIT;\n";

std::string including(const std::string& name) { return "<INCLUDE file=\"" + name + "\"/>\n"; }

// Each line needs the one before, and the last needs the load.
const std::string perl_hazards = heading + R"(--:-:1:-:2  S2R R0, SR_TID.X;
--:-:-:Y:6  MOV R1, RZ;
<CODE>
  my $out = join '', map { "--:-:-:-:1  IADD3 R1, R1, $_, RZ;\n" } 1 .. 3;
  $out . "--:-:-:Y:6  IADD3 R2, R0, 0x1, RZ;\n";
</CODE>
)" + ending;

TEST_CASE("diagnostics follow an include of any name, and a project file above the folder") {
  const TemporaryFolder outside;
  Client client;
  const auto errors_now = [&] {
    client.server().poll_files();
    return client.errors("sub/a.sass");
  };
  client.open("sub/a.sass", ".kernel k\n" + including(outside.path("body.txt")) + ending);
  CHECK(client.errors("sub/a.sass") == "bad-include");
  write_file(outside.path("body.txt"), "XMAD R0, RZ, RZ, RZ;\n");
  CHECK(errors_now().empty());
  client.write("warpsmith.json", R"({"arch": "sm_90"})");
  CHECK(errors_now() == "unknown-instruction");
  const size_t published = client.notifications("textDocument/publishDiagnostics").size();
  errors_now();
  CHECK(client.notifications("textDocument/publishDiagnostics").size() == published);
}

TEST_CASE("a .nvsass file is searched like a .sass file, through includes of any name") {
  Client client;
  client.write("main.nvsass", replaced(macro_source, "tail.sass", "parts/middle.inc"));
  client.write("parts/middle.inc", including("tail.inc"));
  client.write("parts/tail.inc", fragment);
  client.open("parts/tail.inc", fragment);
  CHECK(client.errors("parts/tail.inc").empty());
  CHECK(client.request("workspace/symbol", R"({"query": "fill"})").column("name") == "fill");
  CHECK(contains(client.notifications("warpsmith/status").back()["includes"].json(), "middle.inc"));
}

TEST_CASE("an include beside the source wins over the server's working folder and the workspace") {
  Client client;
  client.write("body.sass", "WRONG;\n");
  client.write("sub/body.sass", "NOP;\n");
  client.write("lib/far.sass", "NOP;\n");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(client.path(""));
  client.open("sub/a.sass", heading + including("body.sass") + including("lib/far.sass") + ending);
  CHECK(client.errors("sub/a.sass").empty());
  std::filesystem::current_path(before);
}

TEST_CASE("a message names the file of another line, and a fix reaches it") {
  Client client;
  client.write("first.inc", "--:-:-:-:1  MOV R0, RZ;\n");
  // The fix keeps the file's size, and may come within the same tick of the file system's clock.
  std::filesystem::last_write_time(client.path("first.inc"),
                                   std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  client.open("a.sass", heading + including("first.inc") + "--:-:-:Y:6  IADD3 R1, R0, 0x1, RZ;\n" + ending);
  REQUIRE(client.errors("a.sass") == "stall-too-short");
  CHECK(contains(client.diagnostics("a.sass").column("message"), "line 1 of first.inc"));
  client.apply_action("a.sass", "IADD3", "line 1 of first.inc");
  client.server().poll_files();
  CHECK(client.errors("a.sass").empty());
}

TEST_CASE("an include's hazards are mended from its tag, and from the include itself") {
  const std::string body = "--:-:1:-:2  S2R R0, SR_TID.X;\n--:-:-:Y:6  MOV R1, R0;\n";
  for (const char* title : {"Wait for barrier", "Mend all"}) {
    Client client;
    client.write("body.inc", body);
    client.open("a.sass", heading + including("body.inc") + ending);
    client.apply_action("a.sass", "INCLUDE", title);
    CHECK(contains(read_file(client.path("body.inc")), "01:-:-:Y:6  MOV"));
    client.open("body.inc", body);
    client.apply_action("body.inc", "MOV", title);
    CHECK(client.errors("a.sass").empty());
  }
}

TEST_CASE("fixes reach the text that Perl quotes") {
  Client client;
  client.open("a.sass", perl_hazards);
  client.apply_action("a.sass", "IADD3 R2", "Wait for barrier");
  CHECK(client.text("a.sass") == replaced(perl_hazards, "\"--:-:-:Y:6", "\"01:-:-:Y:6"));
  client.apply_action("a.sass", "IADD3 R1", "Mend all");
  CHECK(client.errors("a.sass").empty());
  client.open("b.sass", heading + "[+ \"IADD3 R1, RZ, RZ, RZ;\\n\" .\n   \"MOVV R0, RZ;\\n\" +]\nEXIT;\n");
  client.apply_action("b.sass", "MOVV", "MOV");
  CHECK(client.errors("b.sass").empty());
}

TEST_CASE("no fix is offered for a control code that Perl computes") {
  Client client;
  client.open("a.sass", heading + "--:-:1:-:2  S2R R0, SR_TID.X;\n<CODE>\nmy $w = '--';\n" +
                            "\"$w:-:-:Y:6  MOV R1, R0;\\n\"\n</CODE>\n" + ending);
  REQUIRE(client.errors("a.sass") == "missing-wait");
  CHECK_THROWS(client.apply_action("a.sass", "MOV", "Wait for barrier"));
  CHECK_THROWS(client.apply_action("a.sass", "MOV", "Mend all"));
}

TEST_CASE("`fix` mends the text that Perl quotes, and writes no file but the one it is given") {
  const TemporaryFolder folder;
  write_file(folder.path("a.sass"), perl_hazards);
  const ProcessResult fixed = run_warpsmith({"fix", folder.path("a.sass")});
  CHECK_MESSAGE(fixed.succeeded(), fixed.errors);
  CHECK(contains(fixed.errors, "a.sass:7: fixed: "));
  CHECK(run_warpsmith({"check", folder.path("a.sass")}).succeeded());

  write_file(folder.path("a.sass"), perl_hazards);
  write_file(folder.path("b.sass"), including("a.sass"));
  CHECK(run_warpsmith({"fix", folder.path("b.sass")}).status == 1);
  CHECK(read_file(folder.path("a.sass")) == perl_hazards);
}

}  // namespace
}  // namespace warpsmith::test
