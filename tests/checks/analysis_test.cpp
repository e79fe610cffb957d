#include <doctest/doctest.h>

#include <random>
#include <set>

#include "core/analysis/definitions.hpp"
#include "core/checks/checks.hpp"
#include "core/cost/cost.hpp"
#include "core/cubin/lift.hpp"
#include "core/program/linkage.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using Indexes = std::vector<uint32_t>;

constexpr std::string_view summing_loop = R"(
--:-:-:-:2  MOV R0, RZ;
--:-:-:-:5  MOV R1, 0x10;
again:
--:-:1:-:1  LDS R3, [R1];
--:-:-:Y:d  ISETP.NE.AND P0, PT, R1, RZ, PT;
01:-:-:-:1  FADD R0, R0, R3;
--:-:-:-:1  IADD3 R1, R1, -0x4, RZ;
--:-:-:-:5  @P0 BRA again;
--:-:-:-:1  STL [RZ], R0;
--:-:-:-:5  EXIT;
)";

TEST_CASE("values are live from their write to their last read, round loops too") {
  const Kernel kernel = test::parse_kernel({90}, summing_loop);
  CHECK(KernelAnalysis(kernel).liveness().pressure() == std::vector<uint16_t>{1, 2, 3, 3, 2, 2, 2, 0, 0});
}

TEST_CASE("the timing of a loop stops early only above the cycles that are enough") {
  const Kernel kernel = test::parse_kernel({90}, summing_loop);
  const KernelAnalysis analysis(kernel);
  const uint32_t cycles = time_of_loop(analysis, 0).cycles;
  CHECK(time_of_loop(analysis, 0, cycles).cycles == cycles);
  for (uint32_t enough = 0; enough < cycles; ++enough)
    CHECK(time_of_loop(analysis, 0, enough).cycles > enough);
  CHECK(time_of_loop(analysis, 0, 0).instructions == 1);
}

TEST_CASE("a set has the names that were put in, in any order") {
  std::mt19937 random(1);
  LocationSet ours;
  std::set<Location> expected;
  for (int round = 0; round < 2000; ++round) {
    const Location location = first_variable_location + random() % 100 * 37;
    REQUIRE(ours.contains(location) == expected.contains(location));
    if (random() % 2 == 0)
      ours.insert(*expected.insert(location).first);
    else if (expected.erase(location) != 0)
      ours.erase(location);
  }
  Indexes listed;
  ours.for_each([&](Location own) { listed.push_back(own); });
  CHECK(listed == Indexes(expected.begin(), expected.end()));
}

TEST_CASE("a guarded write keeps the old value alive, unless the opposite guard completes it") {
  const auto live_at_start = [](const std::string& rest) {
    const Kernel kernel =
        test::parse_kernel({90}, "MOV R0, RZ;\nNOP;\n@P0 MOV R0, 0x1;\n" + rest + "STS [RZ], R0;\nEXIT;");
    return KernelAnalysis(kernel).liveness().pressure()[1];
  };
  CHECK(live_at_start("") == 1);
  CHECK(live_at_start("@!P0 MOV R0, 0x2;\n") == 0);
  CHECK(live_at_start("ISETP.EQ.AND P0, PT, RZ, RZ, PT;\n@!P0 MOV R0, 0x2;\n") == 1);
  CHECK(live_at_start("STS [RZ], R0;\n@!P0 MOV R0, 0x2;\n") == 1);
}

TEST_CASE("nothing is live before its first write") {
  const Kernel kernel = test::parse_kernel({90}, "NOP;\n@P0 MOV R0, 0x1;\n@P0 STS [RZ], R0;\nEXIT;");
  CHECK(KernelAnalysis(kernel).liveness().pressure() == std::vector<uint16_t>{0, 1, 0, 0});
}

TEST_CASE("definitions reach across the loop") {
  const Kernel kernel = test::parse_kernel({90}, summing_loop);
  const KernelAnalysis analysis(kernel);
  const Definitions definitions = analysis.definitions();
  CHECK(definitions.writers(4, 0) == Indexes{0, 4});
  CHECK(definitions.writers(7, 0) == Indexes{4});
  CHECK(definitions.readers(1, 1) == Indexes{2, 3, 5});
  CHECK(definitions.writers(6, location_of({RegisterFile::predicate, 0})) == Indexes{3});
  const ValueUses sum = definitions.value(7, 0, false);
  CHECK(sum.writers == Indexes{0, 4});
  CHECK(sum.readers == Indexes{4, 7});
}

TEST_CASE("a register's separate values stay apart") {
  const Kernel kernel =
      test::parse_kernel({90}, "CS2R R0, SRZ;\nSTS [RZ], R1;\nMOV R1, RZ;\nSTS [RZ], R1;\nEXIT;");
  const KernelAnalysis analysis(kernel);
  CHECK(analysis.definitions().value(0, 1, true).readers == Indexes{1});
  CHECK(analysis.definitions().value(3, 1, false).writers == Indexes{2});
}

TEST_CASE("the cost of a kernel and its loop") {
  const Kernel kernel = test::parse_kernel({90}, summing_loop);
  const KernelAnalysis analysis(kernel);
  const KernelCost& cost = cost_of(analysis);
  CHECK(cost.whole.instructions == 9);
  CHECK(cost.whole.stall_cycles == 34);
  CHECK(cost.whole.spills == 0);  // nothing loads it back
  CHECK(cost.registers == 6);
  CHECK(cost.timeline[3].issue == 8);
  CHECK(cost.timeline[4].waited > 0);
  REQUIRE(cost.scoreboards.size() == 1);
  CHECK(cost.scoreboards[0].setter == 2);
  CHECK(cost.scoreboards[0].waiter == 4);
  REQUIRE(cost.loops.size() == 1);
  CHECK(cost.loops[0].instructions == 5);
  CHECK(cost.loops[0].live == 3);
  CHECK(cost.loops[0].spills == 0);
  CHECK(cost.loops[0].cycles > cost.timeline[7].issue - cost.timeline[2].issue);
}

TEST_CASE("occupancy follows registers, shared memory and block size") {
  CHECK(occupancy({90}, {32, 0}).percent() == 100);
  CHECK(occupancy({90}, {33, 0}).warps == 48);
  CHECK(occupancy({90}, {128, 0, 256}).warps == 16);
  CHECK(occupancy({90}, {255, 0}).warps == 8);
  CHECK(occupancy({90}, {255, 0}).limit == "registers");
  CHECK(occupancy({86}, {40, 0}).warps == 48);
  CHECK(occupancy({80}, {32, 48 * 1024, 128}).warps == 12);
  CHECK(occupancy({80}, {32, 48 * 1024, 128}).limit == "shared memory");
  CHECK(occupancy({50}, {16, 0, 32}).limit == "blocks");
}

TEST_CASE("compiled kernels have no errors, and need no more registers than they have") {
  for (const std::string name : {"add", "moves", "data"}) {
    for (const std::string arch : {"sm_50", "sm_75", "sm_80", "sm_90", "sm_120"}) {
      const std::string bytes =
          test::read_source(std::string("tests/fixtures/").append(name + ".").append(arch + ".cubin"));
      for (const Kernel& kernel : lift_program(Cubin(bytes), Lift::analysis).kernels) {
        INFO(kernel.name, " ", arch);
        const KernelAnalysis analysis(kernel);
        Diagnostics errors;
        run_checks(analysis, errors, Severity::error);
        CHECK(errors.items.empty());
        if (kernel.name != "regions" && !is_function(kernel))
          CHECK(cost_of(analysis).whole.live <= cost_of(analysis).registers);
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith
