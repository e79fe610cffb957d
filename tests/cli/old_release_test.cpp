// What release 0.1.0 wrote keeps working.
#include "tests/cli/scratch.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

std::string stored(const std::string& name) { return fixture("release-0.1.0/" + name); }

}  // namespace

TEST_CASE("sources that 0.1.0 extracted go back unchanged, and take edits again and again") {
  const Scratch here;
  for (const auto& [source, binary] : {std::pair{"add", "add.sm_90.cubin"},
                                       {"tile", "rebuilt/tile.cubin"},
                                       {"records", "records.sm_90.cubin"},
                                       {"variables", "data.sm_50.cubin"},
                                       {"linked", "linked.so"},
                                       {"archive", "kernels.a"}}) {
    const std::string text = stored(std::string(source) + ".sass");
    INFO(text);
    here.put("k.sass", text);
    here.put("app", fixture(binary));
    here.succeeds({"check", "k.sass"});
    here.succeeds({"fmt", "--check", "k.sass"});
    here.succeeds({"insert", "k.sass", "app"});
    CHECK(bool(here.get("app") == fixture(binary)));
    here.put("k.sass", with_line(text, " EXIT", "--:-:-:-:7  NOP;"));
    here.succeeds({"insert", "k.sass", "app"});
    CHECK(contains(here.succeeds({"insert", "k.sass", "app"}), "unchanged"));
    CHECK(contains(extracted(here.get("app")), ":7       NOP;"));
  }
}

TEST_CASE("a project file of 0.1.0 gives the cubin that it gave then") {
  const Scratch here;
  for (const std::string name : {"warpsmith.json", "add.sass", "product.sass"}) here.put(name, stored(name));
  here.put("target.cubin", fixture("add.sm_90.cubin"));
  here.succeeds({"insert", "product.sass"});
  CHECK(bool(here.get("target.cubin") == stored("product.inserted.cubin")));
  here.succeeds({"insert", "add.sass"});
  CHECK(bool(here.get("target.cubin") == fixture("add.sm_90.cubin")));
}

TEST_CASE("a cubin that 0.1.0 assembled is read, edited and assembled over") {
  const Scratch here;
  for (const std::string name : {"add", "small"}) {
    const std::string cubin = name + ".cubin";
    here.put(cubin, stored(cubin));
    here.succeeds({"check", cubin});
    here.put(name + ".sass", with_line(here.succeeds({"extract", cubin}), " EXIT", nop));
    here.succeeds({"insert", name + ".sass", cubin, "-o", "inserted"});
    here.succeeds({"assemble", name + ".sass"});
    CHECK(contains(extracted(here.get(cubin)), "NOP;"));
    CHECK(extracted(here.get(cubin)) == extracted(here.get("inserted")));
  }
  here.put("add.sass", stored("add.sass"));
  here.succeeds({"assemble", "add.sass"});
  CHECK(bool(here.get("add.cubin") == stored("add.cubin")));
}
