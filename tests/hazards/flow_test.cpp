#include "core/analysis/flow.hpp"

#include <doctest/doctest.h>

#include <set>

#include "core/analysis/dataflow.hpp"
#include "core/cubin/lift.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using Indices = std::set<uint32_t>;

// The instructions that can follow the one that ends a block.
Indices next(const FlowGraph& flow, uint32_t index) {
  Indices found;
  for (const Edge edge : flow.blocks[flow.block_of[index]].successors)
    found.insert(flow.blocks[edge.block].begin);
  return found;
}

FlowGraph flow_of(int sm, std::string_view text) { return build_flow(test::parse_kernel({sm}, text)); }

TEST_CASE("a guard or a predicate operand makes a branch conditional") {
  const FlowGraph flow = flow_of(90, "@P0 BRA out;\nBRA P1, out;\nBRA out;\nNOP;\nout:\nEXIT;\n");
  CHECK(next(flow, 0) == Indices{1, 4});
  CHECK(next(flow, 1) == Indices{2, 4});
  CHECK(next(flow, 2) == Indices{4});
  CHECK_FALSE(flow.blocks[flow.block_of[3]].reachable);
  CHECK_FALSE(flow.runs_off_end);
}

TEST_CASE("loops nest, and the closing self-branch is none") {
  const FlowGraph flow =
      flow_of(80, "outer:\nNOP;\ninner:\nNOP;\n@P0 BRA inner;\n@P1 BRA outer;\nEXIT;\nend:\nBRA end;\n");
  REQUIRE(flow.loops.size() == 2);
  CHECK(flow.loops[0].span.end == 4);
  CHECK(flow.loops[1].span.begin == 1);
  CHECK(flow.loops[1].parent == 0);
  CHECK(flow.loops[1].depth == 2);
}

TEST_CASE("an analysis settles a loop before it goes on, and comes back to no settled block") {
  const FlowGraph flow = flow_of(80, "NOP;\ntop:\n@P0 BRA skip;\nNOP;\nskip:\n@P1 BRA top;\nEXIT;\n");
  CHECK(flow.region_ends == std::vector<uint32_t>{1, 4, 5});
  std::string history;
  const auto visit = [&](uint32_t block, auto again) {
    history += std::to_string(block);
    for (const Edge edge : flow.blocks[block].successors) {
      if (history.size() < 7) again(edge.block);
    }
  };
  sweep_until_settled(flow, visit, [&](uint32_t block) { history += static_cast<char>('a' + block); });
  CHECK(history == "0a123123bcd4e");
}

TEST_CASE("a routine with two calls lies in one region with the code between them") {
  const FlowGraph flow = flow_of(50, "CAL helper;\nCAL helper;\nEXIT;\nhelper:\nRET;\n");
  std::vector<size_t> regions(flow.blocks.size());
  for (uint32_t at = 0; at < flow.order.size(); ++at)
    regions[flow.order[at]] = std::ranges::upper_bound(flow.region_ends, at) - flow.region_ends.begin();
  CHECK(regions[1] == regions[3]);
  CHECK(regions[0] < regions[1]);
}

TEST_CASE("SYNC and BRK go where their own SSY and PBK point") {
  const FlowGraph flow =
      flow_of(50, "PBK out;\nSSY join;\n@P0 SYNC;\n@P1 BRK;\nSYNC;\njoin:\nBRK;\nout:\nEXIT;\n");
  CHECK(next(flow, 2) == Indices{3, 5});
  CHECK(next(flow, 3) == Indices{4, 6});
  CHECK(next(flow, 5) == Indices{6});
  CHECK(flow.exact);
}

TEST_CASE("a return goes back to each call of its own subroutine, and that is no loop") {
  const FlowGraph flow = flow_of(50, "CAL f;\nCAL g;\nCAL f;\nEXIT;\nf:\nRET;\ng:\nRET;\n");
  CHECK(next(flow, 4) == Indices{1, 3});
  CHECK(next(flow, 5) == Indices{2});
  CHECK(flow.loops.empty());
}

TEST_CASE("an indirect branch goes to its targets, or by a guess to what nothing else reaches") {
  const FlowGraph listed = flow_of(50, "BRX R2 -0x10; .targets b\na:\nEXIT;\nb:\nEXIT;\n");
  CHECK(next(listed, 0) == Indices{2});
  CHECK(listed.exact);
  const FlowGraph guessed = flow_of(50, "BRX R2 -0x10;\nEXIT;\nEXIT;\nend:\nBRA end;\n");
  CHECK(next(guessed, 0) == Indices{1, 2});
  CHECK_FALSE(guessed.exact);
}

TEST_CASE("a call by JMX returns to where PRET points") {
  const FlowGraph flow = flow_of(50, "NOP;\nback:\nPRET back;\nJMX R2; .indirect_call\n");
  CHECK(next(flow, 2) == Indices{1});
  CHECK_FALSE(flow.runs_off_end);
}

TEST_CASE("a guarded exit can run off the end") { CHECK(flow_of(90, "NOP;\n@P0 EXIT;\n").runs_off_end == 1); }

TEST_CASE("compiled kernels have an exact graph that ends") {
  for (const int sm : {50, 70, 75, 80, 86, 90, 100, 120}) {
    const std::string bytes = test::read_source("tests/fixtures/moves.sm_" + std::to_string(sm) + ".cubin");
    for (const Kernel& kernel : lift_program(Cubin(bytes), Lift::analysis).kernels) {
      INFO(sm, ' ', kernel.name);
      const FlowGraph flow = build_flow(kernel);
      CHECK(flow.exact);
      CHECK_FALSE(flow.runs_off_end);
    }
  }
}

}  // namespace
}  // namespace warpsmith
