// The editor's Assemble and Insert refuse what the command line refuses.
#include <doctest/doctest.h>

#include "server/host/files.hpp"
#include "tests/server/client.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("Assemble neither replaces a compiled cubin nor takes a listing with unknown parameters") {
  Client client;
  const std::string compiled = read_source("tests/fixtures/add.sm_80.cubin");
  client.write("add.cubin", compiled);
  client.open("add.sass", ".arch sm_90\n.kernel add\nEXIT;\n");
  CHECK(client.command("assemble", "add.sass")["needs"].text() == "output");
  CHECK(bool(read_file(client.path("add.cubin")) == compiled));
  client.open("dump.sass", read_source("tests/fixtures/add.sm_90.sass"));
  CHECK(contains(client.command("assemble", "dump.sass")["message"].text(), "[incomplete-source]"));
  CHECK(!file_exists(client.path("dump.cubin")));
}

TEST_CASE("Insert refuses a stale source, and keeps a kernel to its own name") {
  Client client;
  client.write("tile.cubin", read_source("tests/fixtures/rebuilt/tile.larger.cubin"));
  client.open("tile.sass",
              run_warpsmith({"extract", source_path("tests/fixtures/rebuilt/tile.cubin")}).output);
  CHECK(contains(client.command("insert", "tile.sass", R"(, "cubin": "tile.cubin")")["message"].text(),
                 "[stale-source]"));

  client.write("k.cubin", assemble_text(".arch sm_90\n.kernel add\nEXIT;\n.kernel mul\nEXIT;\n"));
  client.write("warpsmith.json", R"({"cubin": "k.cubin", "kernel": "add"})");
  client.open("mul.sass", ".kernel mul\nNOP;\nEXIT;\n");
  CHECK(client.command("insert", "mul.sass")["message"].text().starts_with("Inserted mul into"));
}

}  // namespace
}  // namespace warpsmith::test
