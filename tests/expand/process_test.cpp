#include "server/host/process.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"

using namespace warpsmith;

namespace {

ProcessResult play(std::vector<std::string> words, const ProcessOptions& options = {}) {
  words.insert(words.begin(), test::program_path("stand_in"));
  return run_process(words, options);
}

}  // namespace

TEST_CASE("arguments reach a child as they are, with no shell") {
  const ProcessResult result =
      play({"print", "|", "a b", "$HOME;*", "%PATH%&", "", R"(a \" b\)", "é核\n\t\""});
  CHECK(result.succeeded());
  CHECK(result.output == "a b|$HOME;*|%PATH%&||a \\\" b\\|é核\n\t\"|");
  CHECK_THROWS_AS(run_process({"no-such-program"}), Error);
}

TEST_CASE("a child may take and give more than a pipe holds, or ignore its input") {
  const std::string input = std::string(3 << 20, 'x') + "\r\n\x1a\n";
  CHECK((play({"copy", ""}, {.input = input}).output == input));
  CHECK(play({"exit", "1"}, {.input = input}).status == 1);
}

TEST_CASE("a child that passes a limit is ended") {
  CHECK((play({"repeat", "y"}, {.output_limit = 1000}).ending == ProcessResult::Ending::too_much_output));
  CHECK((play({"sleep", "60"}, {.time_limit_ms = 20}).ending == ProcessResult::Ending::out_of_time));
}

TEST_CASE("a child may work in another folder, if that exists") {
  const TemporaryFolder folder;
  write_file(folder.path("here"), "found");
  CHECK(play({"show", "here"}, {.folder = folder.path()}).output == "found");
  CHECK_THROWS_WITH(play({"exit", "0"}, {.folder = folder.path("missing")}), doctest::Contains("cannot run"));
}
