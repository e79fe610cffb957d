// Listings of code that waits for the device linker.
#include <doctest/doctest.h>

#include "core/program/linkage.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"
#include "tests/syntax/words.hpp"

namespace warpsmith::test {
namespace {

std::string listing(const std::string& arch, const std::string& tool) {
  return read_source("tests/syntax/data/unlinked." + arch + "." + tool + ".sass");
}

}  // namespace

TEST_CASE("a listing's device functions are told from its kernels, and get no warning") {
  for (const std::string arch : {"sm_50", "sm_90"}) {
    for (const std::string tool : {"nvdisasm", "cuobjdump"}) {
      const Built built = build_text(listing(arch, tool));
      CHECK_MESSAGE(built.codes(Severity::warning).empty(), built.report());
      REQUIRE(built.build.kernels.size() == 2);
      for (const auto& own : built.build.kernels)
        CHECK(is_function(own->kernel) == (own->kernel.name == "pick"));
    }
  }
}

TEST_CASE("a kernel with a subroutine is no device function") {
  for (const std::string name : {"sm_50.cuobjdump", "sm_90.cuobjdump", "sm_90.nvdisasm"})
    CHECK(!is_function(build_text(read_source("tests/syntax/data/divide." + name + ".sass")).kernel()));
}

TEST_CASE("operands that nvdisasm prints as symbols get the bits that cuobjdump prints as numbers") {
  for (const std::string arch : {"sm_50", "sm_90"}) {
    const std::string text = listing(arch, "nvdisasm");
    REQUIRE((contains(text, "32@lo(table)") && contains(text, "c[R") && contains(text, "BRX")));
    CHECK(words_of(text) == words_of(listing(arch, "cuobjdump")));
  }
}

TEST_CASE("a symbol keeps a listing from becoming a cubin of its own") {
  const Built built = build_text(listing("sm_90", "nvdisasm"), {.purpose = Purpose::assemble});
  CHECK(contains(built.report(), "`32@lo(table)` is filled in by the linker"));
  CHECK(built.build.failed());
}

}  // namespace warpsmith::test
