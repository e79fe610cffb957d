// Whole kernels in cases/: each in wrong/ has a hazard, and each in right/ has none.
#include <filesystem>

#include "core/base/line_index.hpp"
#include "core/pipeline/fix.hpp"
#include "core/program/print.hpp"
#include "tests/hazards/findings.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

std::vector<std::string> cases(const std::string& kind) {
  const std::string folder = "tests/hazards/cases/" + kind + "/";
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(source_path(folder)))
    paths.push_back(folder + entry.path().filename().string());
  REQUIRE(paths.size() > 5);
  return paths;
}

Built build_case(const std::string& name) {
  return build_text(read_source("tests/hazards/cases/right/" + name + ".sass"));
}

const Instruction& first(const Built& built, std::string_view mnemonic) {
  const std::vector<Instruction>& lines = built.kernel().instructions;
  const auto found = std::ranges::find(lines, Symbol(mnemonic), &Instruction::mnemonic);
  REQUIRE(found != lines.end());
  return *found;
}

// Whether a line after the producer, up to the consumer, waits for its result.
bool awaits(const Instruction& producer, const Instruction& consumer) {
  return std::any_of(&producer + 1, &consumer + 1, [&](const Instruction& line) {
    return (line.control.wait_mask & scoreboard_bit(producer.control.write_scoreboard)) != 0;
  });
}

TEST_CASE("a wrong kernel does not assemble, and fix mends it") {
  for (const std::string& path : cases("wrong")) {
    INFO(path);
    const std::string text = read_source(path);
    CHECK_THROWS(assemble_text(text));
    const std::string mended =
        apply_edits(text, fix_hazards(KernelAnalysis(build_text(text).kernel(), text)).edits);
    CHECK(build_text(mended).codes(Severity::warning).empty());
  }
}

TEST_CASE("quick fixes mend it too") {
  for (const std::string& path : cases("wrong")) {
    std::string text = read_source(path);
    for (int round = 0; round < 8; ++round) {
      const Codes left = build_text(text).codes(Severity::error);
      if (!left.empty()) text = apply_fix({90}, text, left[0]);
    }
    INFO(path, text);
    CHECK(build_text(text).codes(Severity::error).empty());
  }
}

TEST_CASE("a right kernel has no error and no warning of a hazard") {
  for (const std::string& path : cases("right")) {
    const Built built = build_text(read_source(path));
    INFO(path, built.report());
    CHECK(std::ranges::none_of(built.build.findings, [](const Finding& finding) {
      return finding.diagnostic.severity == Severity::error || finding.diagnostic.hazard;
    }));
  }
}

TEST_CASE("a uniform register is one for the warp, so opposite guards do not part its uses") {
  const Built built = build_case("uniform-under-guards");
  CHECK(awaits(first(built, "REDUX"), first(built, "MOV")));
}

TEST_CASE("the scheduler awaits a load before a written call") {
  const Built built = build_case("written-call");
  CHECK(awaits(first(built, "LDS"), first(built, "CALL")));
}

TEST_CASE("the scheduler awaits a fence before the next access") {
  const Built built = build_case("fence-in-block");
  CHECK(awaits(first(built, "FENCE"), first(built, "LDS")));
}

TEST_CASE("names that live across a call get registers that the callee keeps") {
  const Built built = build_case("names-across-call");
  REQUIRE(built.kernel().variables.size() == 2);
  for (const Variable& name : built.kernel().variables) {
    CHECK(name.number.value() >= 16);
    CHECK(name.number.value() != 20);
    CHECK(name.number.value() != 21);
  }
}

TEST_CASE("a function's names get registers that it need not save") {
  const Built built = build_case("names-in-function");
  REQUIRE(built.kernel().variables.size() == 2);
  for (const Variable& name : built.kernel().variables) {
    CHECK(name.number.value() < 16);
    CHECK(name.number.value() != 1);
    CHECK(name.number.value() != 2);
  }
}

}  // namespace
}  // namespace warpsmith::test
