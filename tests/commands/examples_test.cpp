#include <doctest/doctest.h>

#include <filesystem>

#include "core/cubin/cubin.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith {
namespace {

TEST_CASE("every example checks and assembles") {
  const TemporaryFolder folder;
  int examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(test::source_path("docs/examples"))) {
    if (entry.path().extension() != ".sass") continue;
    const ProcessResult checked = test::run_warpsmith({"check", entry.path().string()});
    const ProcessResult assembled =
        test::run_warpsmith({"assemble", entry.path().string(), "-o", folder.path("out.cubin")});
    INFO(entry.path().string(), checked.errors, assembled.errors);
    CHECK(checked.succeeded());
    REQUIRE(assembled.succeeded());
    CHECK(!Cubin(read_file(folder.path("out.cubin"))).kernels().empty());
    CHECK(test::run_warpsmith({"check", folder.path("out.cubin")}).succeeded());
    ++examples;
  }
  CHECK(examples >= 4);
}

}  // namespace
}  // namespace warpsmith
