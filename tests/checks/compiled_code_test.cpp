// Compiled code gets advice only where it pays, and sources keep all of it.
#include <doctest/doctest.h>

#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using Codes = std::vector<std::string>;
using test::contains;

const std::string conflict = "--:-:-:-:1 FFMA R0, R4, R6, R8;\n";
const std::string clean = "--:-:-:-:1 FMUL R1, R4, R5;\n";

std::string repeated(const std::string& line, int count) {
  std::string text;
  while (count-- > 0) text += line;
  return text;
}

std::string function(const std::string& body) {
  return ".arch sm_90\n.reuse_flags written\n.kernel f\n.function\n" + body + "--:-:-:-:5 EXIT;\n";
}

std::string loop(const std::string& body, const std::string& label = "again") {
  return label + ":\n" + body + "--:-:-:-:5 @P0 BRA " + label + ";\n";
}

test::Built compiled(const std::string& body) { return test::build_text(function(body), {.compiled = true}); }

TEST_CASE("a compiled loop that loses cycles to banks gets one warning, at its first conflict") {
  const std::string body = loop(clean + repeated(conflict, 6));
  const test::Built built = compiled(body);
  REQUIRE(built.codes() == Codes{"bank-conflict"});
  const Diagnostic& found = built.build.findings[0].diagnostic;
  CHECK(found.severity == Severity::warning);
  CHECK(found.place.offset == 16);
  CHECK(contains(found.message, "loses about 6 of its"));
  CHECK(contains(found.message, "6 register bank conflicts"));
  CHECK(test::build_text(function(body)).codes() == Codes(6, "bank-conflict"));
}

TEST_CASE("compiled conflicts are passed over outside loops, under a stall, and below 2% of a loop") {
  CHECK(compiled(repeated(conflict, 6)).codes().empty());
  CHECK(compiled(loop(repeated("--:-:-:-:4 FFMA R0, R4, R6, R8;\n", 6))).codes().empty());
  CHECK(compiled(loop(repeated(conflict, 2) + repeated(clean, 200))).codes().empty());
  CHECK(compiled(loop(repeated(conflict, 8) + repeated(clean, 200))).codes() == Codes{"bank-conflict"});
}

TEST_CASE("an outer loop is not blamed for the conflicts of its inner one") {
  CHECK(compiled(loop(clean + loop(repeated(conflict, 6), "inner"))).codes() == Codes{"bank-conflict"});
}

TEST_CASE("the compiler's stalls and waits get no hints, but its hazards are reported") {
  const std::string kernel =
      ".arch sm_90\n.kernel k\n--:-:-:Y:f MOV R2, 0x1;\n--:-:-:-:4 IADD3 R3, R2, R2, RZ;\n02:-:-:-:5 EXIT;\n";
  CHECK(test::build_text(kernel).codes() == Codes{"long-stall", "needless-wait"});
  CHECK(test::build_text(kernel, {.compiled = true}).codes().empty());
  CHECK(compiled("--:-:1:-:2 S2R R0, SR_TID.X;\n--:-:-:-:5 MOV R2, R0;\n").codes() == Codes{"missing-wait"});
}

TEST_CASE("a binary and a listing count as compiled, and an extracted source does not") {
  const std::string cubin = test::assemble_text(function(repeated(conflict, 3)));
  CHECK(contains(test::run_warpsmith({"check", "-"}, cubin).output, "no problems"));
  const std::string source = test::run_warpsmith({"extract", "-"}, cubin).output;
  CHECK(contains(test::run_warpsmith({"check", "-"}, source).output, "3 warnings"));

  const std::string listing =
      "\tcode for sm_90\n\t\tFunction : f\n/*0000*/ FFMA R0, R4, R6, R8 ;\n/*0010*/ EXIT ;\n";
  const test::Built built = test::build_text(listing);
  REQUIRE(built.kernel().instructions.size() == 2);
  CHECK(std::ranges::count(built.codes(), "bank-conflict") == 0);
}

}  // namespace
}  // namespace warpsmith
