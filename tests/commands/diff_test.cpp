#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "core/base/sequence_diff.hpp"
#include "core/views/kernel_diff.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using test::contains;
using Items = std::vector<uint32_t>;

std::string diff(std::string_view before, std::string_view after, DiffRules rules = {.context = 0}) {
  const Kernel old_kernel = test::parse_kernel({90}, before);
  const Kernel new_kernel = test::parse_kernel({90}, after);
  return diff_kernels(KernelAnalysis(old_kernel), KernelAnalysis(new_kernel), rules);
}

size_t longest_common(const Items& a, const Items& b) {
  std::vector<size_t> row(b.size() + 1);
  for (const uint32_t item : a) {
    const std::vector<size_t> above = row;
    for (size_t at = 0; at < b.size(); ++at)
      row[at + 1] = item == b[at] ? above[at] + 1 : std::max(row[at], above[at + 1]);
  }
  return row.back();
}

bool is_alignment(const std::vector<Match>& matches, const Items& a, const Items& b) {
  const auto out_of_order = [](Match x, Match y) { return x.before >= y.before || x.after >= y.after; };
  return std::ranges::adjacent_find(matches, out_of_order) == matches.end() &&
         std::ranges::all_of(matches, [&](Match match) { return a.at(match.before) == b.at(match.after); });
}

TEST_CASE("seeded sequences get a longest alignment, and very different ones a valid one") {
  std::mt19937 engine(1);
  const auto items = [&](size_t count, uint32_t kinds) {
    Items made(count);
    for (uint32_t& item : made) item = engine() % kinds;
    return made;
  };
  for (int round = 0; round < 300; ++round) {
    const Items a = items(engine() % 30, 4);
    const Items b = items(engine() % 30, 4);
    CHECK(is_alignment(align(a, b), a, b));
    CHECK(align(a, b).size() == longest_common(a, b));
  }
  const Items a = items(6000, 20);
  const Items b = items(5000, 20);
  CHECK(is_alignment(align(a, b), a, b));
  CHECK(align(a, b).size() > 1500);
}

TEST_CASE("seeded permutations get a longest rising subsequence") {
  std::mt19937 engine(1);
  for (int round = 0; round < 300; ++round) {
    Items sorted(round % 30);
    std::iota(sorted.begin(), sorted.end(), 0);
    Items values = sorted;
    std::ranges::shuffle(values, engine);
    const Items places = longest_rising(values);
    CHECK(places.size() == longest_common(values, sorted));
    CHECK(std::ranges::adjacent_find(places, [&](uint32_t a, uint32_t b) {
            return a >= b || values.at(a) >= values.at(b);
          }) == places.end());
  }
}

TEST_CASE("an added instruction does not change the branches around it") {
  CHECK(diff("--:-:-:-:5 @P0 BRA a;\n--:-:-:-:1 MOV R0, 10;\na:\n--:-:-:-:5 EXIT;",
             "--:-:-:-:5 @P0 BRA b;\n--:-:-:-:1 MOV R0, 0xa;\n--:-:-:-:1 NOP;\nb:\n--:-:-:-:5 EXIT;") ==
        "@@ line 4 | line 3 @@\n+  --:-:-:-:1  NOP;\n");
}

TEST_CASE("a branch to another instruction is a change") {
  const std::string hunks = diff("@P0 BRA a;\nMOV R0, RZ;\na:\nMOV R1, RZ;\nEXIT;",
                                 "@P0 BRA a;\nMOV R0, RZ;\nMOV R1, RZ;\na:\nEXIT;");
  CHECK(contains(hunks, "BRA"));
  CHECK(!contains(hunks, "MOV"));
}

TEST_CASE("register numbers and control codes count unless they are ignored") {
  const std::string before = "--:-:-:-:1 @P0 FADD R0, R1.reuse, R2;\n--:-:-:-:5 EXIT;";
  const std::string renumbered = "--:-:-:-:1 @P1 FADD R4, R5, R6;\n--:-:-:-:5 EXIT;";
  const std::string slower = "--:-:-:-:4 @P0 FADD R0, R1, R2;\n--:-:-:-:5 EXIT;";
  CHECK(!diff(before, renumbered).empty());
  CHECK(diff(before, renumbered, {.ignore_registers = true}).empty());
  CHECK(
      !diff(before, "--:-:-:-:1 @P0 FADD R0, R1, RZ;\n--:-:-:-:5 EXIT;", {.ignore_registers = true}).empty());
  CHECK(!diff(before, slower, {.ignore_registers = true}).empty());
  CHECK(diff(before, slower, {.ignore_control = true}).empty());
}

TEST_CASE("a cubin equals its extracted source") {
  const TemporaryFolder folder;
  for (const std::string arch : {"sm_50", "sm_80", "sm_90", "sm_120"}) {
    const std::string cubin = test::source_path("tests/fixtures/moves." + arch + ".cubin");
    REQUIRE(test::run_warpsmith({"extract", cubin, "-o", folder.path("moves.sass")}).succeeded());
    const ProcessResult result =
        test::run_warpsmith({"diff", "--exit-code", cubin, folder.path("moves.sass")});
    INFO(arch, result.errors);
    CHECK(result.succeeded());
    CHECK(result.output == "");
  }
}

TEST_CASE("kernels are paired by name, and differences fail only on request") {
  const std::string add = test::source_path("tests/fixtures/add.sm_90.cubin");
  const std::string moves = test::source_path("tests/fixtures/moves.sm_90.cubin");
  const ProcessResult result = test::run_warpsmith({"diff", add, moves});
  CHECK(result.succeeded());
  CHECK(contains(result.output, "only in " + add + ": add (sm_90)"));
  CHECK(contains(result.output, "only in " + moves + ": divide"));
  CHECK(test::run_warpsmith({"diff", "--exit-code", add, moves}).status == 1);
}

}  // namespace
}  // namespace warpsmith
