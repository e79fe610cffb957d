#include "server/host/process.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"

using namespace warpsmith;

TEST_CASE("arguments reach a child as they are, with no shell") {
  const ProcessResult result = run_process({"printf", "%s|", "a b", "$HOME;*"});
  CHECK(result.succeeded());
  CHECK(result.output == "a b|$HOME;*|");
  CHECK_THROWS_AS(run_process({"no-such-program"}), Error);
}

TEST_CASE("a child may take and give more than a pipe holds, or ignore its input") {
  const std::string input(3 << 20, 'x');
  CHECK((run_process({"cat"}, {.input = input}).output == input));
  CHECK(run_process({"false"}, {.input = input}).status == 1);
}

TEST_CASE("a child that passes a limit is ended") {
  CHECK((run_process({"yes"}, {.output_limit = 1000}).ending == ProcessResult::Ending::too_much_output));
  CHECK((run_process({"sleep", "60"}, {.time_limit_ms = 20}).ending == ProcessResult::Ending::out_of_time));
}

TEST_CASE("a child may work in another folder") {
  CHECK(run_process({"pwd"}, {.folder = "/"}).output == "/\n");
}
