#include "core/views/regression.hpp"

#include <doctest/doctest.h>

namespace warpsmith {
namespace {

using Texts = std::vector<std::string>;

struct TwoBuilds {
  Texts worse() const { return regressions(before, after, 0.05); }

  KernelFigures before{.whole = {.instructions = 100, .cycles = 400},
                       .loops = {{.instructions = 40, .cycles = 100}},
                       .registers = 32,
                       .occupancy = {.warps = 64, .most_warps = 64}};
  KernelFigures after = before;
};

TEST_CASE_FIXTURE(TwoBuilds, "more instructions and registers are a change, but no regression") {
  after.whole.instructions = 180;
  after.registers = 40;
  after.loops[0] = {.instructions = 120, .cycles = 260};
  CHECK(figure_changes(before, after) == Texts{"instructions 100 -> 180", "registers 32 -> 40"});
  CHECK(worse().empty());
}

TEST_CASE_FIXTURE(TwoBuilds, "without a time, findings, occupancy and cycles decide") {
  after.gains["narrow-access"] = 1.04;
  after.loops[0].cycles = 104;
  CHECK(worse().empty());
  after.gains["narrow-access"] = 1.5;
  after.loops[0].cycles = 120;
  after.occupancy.warps = 32;
  CHECK(worse() ==
        Texts{"narrow-access 1.00x -> 1.50x", "occupancy 100% -> 50%", "cycles of loop 1 100 -> 120"});
  CHECK(regressions(after, before, 0.05).empty());
}

TEST_CASE_FIXTURE(TwoBuilds, "a cure may bring a smaller finding and cost occupancy") {
  before.gains["uncoalesced-access"] = 4;
  after.gains["exposed-load"] = 1.2;
  after.occupancy.warps = 48;
  CHECK(worse().empty());
}

TEST_CASE_FIXTURE(TwoBuilds, "with a time, only that and new spills count") {
  before.microseconds = 100;
  after.microseconds = 104;
  after.occupancy.warps = 32;
  CHECK(worse().empty());
  after.microseconds = 106;
  after.whole.spills = 2;
  CHECK(worse() == Texts{"time 100.0 µs -> 106.0 µs", "spills 0 -> 2"});
}

}  // namespace
}  // namespace warpsmith
