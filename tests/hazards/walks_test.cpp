// The shortcuts that the walks of warps take must not change what they show.
#include <fmt/format.h>

#include <random>

#include "core/values/sync/verdicts.hpp"
#include "core/values/warp_memory.hpp"
#include "tests/hazards/asynchronous_kernels.hpp"
#include "tests/hazards/findings.hpp"

namespace warpsmith::test {
namespace {

using namespace asynchronous;

const Codes early{"mbarrier-not-awaited"};

std::string copying() { return lines(init, expect, copy_in); }

// The statements that have an error.
std::vector<std::string> blamed(const std::string& text) {
  std::vector<std::string> statements;
  for (const Finding& finding : build_text(Arch{90}, text).build.findings) {
    if (finding.diagnostic.severity != Severity::error) continue;
    const size_t begin = text.rfind('\n', finding.diagnostic.place.range.begin) + 1;
    statements.push_back(text.substr(begin, text.find('\n', begin) + 1 - begin));
  }
  return statements;
}

TEST_CASE("accesses that overlap count as one, and those that only touch do not") {
  const std::string below = "LDS R4, [R1+0x380];\n", across = "LDS R5, [R1+0x3c0];\n";
  CHECK(blamed(kernel(32, lines(copying(), below, load, wait_on("UR5")))) == Codes{load});
  CHECK(blamed(kernel(32, lines(copying(), load, "LDS R4, [R1+0x404];\n", wait_on("UR5")))) == Codes{load});
  CHECK(errors(90, kernel(32, lines(copying(), below, across, wait_on("UR5")))) == early);
  const std::string above = "LDS R5, [R1+0x480];\n";
  CHECK(errors(90, kernel(32, lines(copying(), below, above, wait_on("UR5")))).empty());
}

TEST_CASE("a store does not join one from before a fence or a bulk store") {
  const std::string next = "STS [R1+0x404], R0;\n";
  CHECK(errors(90, kernel(32, lines(store, fence, next, copy_out, drain))) == Codes{"missing-proxy-fence"});
  CHECK(blamed(kernel(32, lines(store, fence, copy_out, next, drain))) == Codes{next});
}

TEST_CASE("a branch on a parameter is a guess only if its sides differ") {
  const auto guesses = [](const std::string& skipped) {
    const Built built =
        build_text(Arch{90}, kernel(32, lines("LDC R4, n;\nISETP.EQ.AND P3, PT, R4, RZ, PT;\n@P3 BRA on;\n",
                                              skipped, "on:\n", copying(), wait_on("UR5"), load)));
    return sync::survey_warps(built.analysis())[0].walks[0].guessed;
  };
  CHECK_FALSE(guesses("FADD R8, R4, R4;\n"));
  CHECK(guesses("IADD3 R1, R1, 4, RZ;\n"));
  CHECK(guesses(meet));
}

TEST_CASE("a condition is guessed only if it is unknown on the path that leads to it") {
  // The load is skipped if R4 is 0.
  const auto found = [](const std::string& sets_r4) {
    return errors(90, kernel(32, lines(copying(), "LDC R6, n;\n", sets_r4,
                                       "ISETP.EQ.AND P3, PT, R4, RZ, PT;\n@P3 BRA on;\n", load, "on:\n",
                                       wait_on("UR5"))));
  };
  CHECK(found("MOV R4, R6;\n") == early);
  CHECK(found("SEL R4, R6, RZ, P2;\n").empty());
  CHECK(found("SEL R4, R6, RZ, !P2;\n") == early);
  CHECK(found("MOV R4, RZ;\n@P2 MOV R4, R6;\n").empty());
  CHECK(found("MOV R4, R6;\n@!P2 MOV R4, RZ;\n").empty());
  CHECK(found("MOV R4, R6;\n@P2 BRA set;\nMOV R4, RZ;\nset:\n").empty());
}

std::string random_arithmetic(std::mt19937& dice) {
  constexpr std::array forms{"IADD3 R{0}, R{1}, R{2}, R{3};",
                             "IMAD R{0}, R{1}, R{2}, R{3};",
                             "LOP3.LUT R{0}, R{1}, R{2}, R{3}, 0x96, !PT;",
                             "SHF.R.U32.HI R{0}, RZ, {4}, R{1};",
                             "SEL R{0}, R{1}, R{2}, P{4};",
                             "ISETP.LT.AND P{4}, PT, R{1}, R{2}, P{5};",
                             "@P{4} MOV R{0}, R{1};",
                             "IADD3 R{0}, P{4}, R{1}, R{2}, RZ;",
                             "IADD3.X R{0}, R{1}, R{2}, R{3}, P{4}, P{5};",
                             "SHFL.BFLY PT, R{0}, R{1}, {4}, 0x1f;",
                             "P2R R{0}, PR, R{1}, 0x6;",
                             "S2R R{0}, SR_TID.X;"};
  std::string text;
  for (int line = 0; line < 24; ++line) {
    std::array<uint32_t, 6> numbers{};
    for (size_t at = 0; at < numbers.size(); ++at) numbers[at] = at < 4 ? 4 + dice() % 4 : 1 + dice() % 2;
    const auto [d, a, b, c, p, q] = numbers;
    text += fmt::format(fmt::runtime(forms[dice() % forms.size()]), d, a, b, c, p, q) + "\n";
    if (line % 6 == 5)
      text += fmt::format("LOP3.LUT R8, R{}, 0xffc, RZ, 0xc0, !PT;\nLDS R9, [R8];\n{}", d, meet);
  }
  return text;
}

TEST_CASE("remembered steps give the addresses that the evaluator gives") {
  std::mt19937 dice(1);
  for (int round = 0; round < 30; ++round) {
    // The second and third trips start from other values, and later walks repeat them all.
    const std::string text =
        kernel(64, lines("MOV R4, R0;\nMOV R5, 3;\nMOV R6, R1;\nMOV R7, 5;\nLDC R10, n;\nloop:\n",
                         random_arithmetic(dice),
                         "IADD3 R10, R10, -1, RZ;\nISETP.GT.AND P3, PT, R10, RZ, PT;\n@P3 BRA loop;\n"));
    INFO(text);
    const Built built = build_text(Arch{90}, text);
    const std::vector<Operation>& operations = operations_of(built.analysis());
    const uint32_t loop = built.kernel().labels.at(0).index;
    const Environment environment(built.kernel(), {.block = Dimensions{64, 1, 1}});
    const std::vector<sync::WarpWalks> warps = sync::survey_warps(built.analysis());
    REQUIRE(warps[0].walks.size() > 1);
    for (uint32_t index = 0; index < warps.size(); ++index) {
      for (const sync::Walk& walk : warps[index].walks) {
        Warp warp(environment);
        warp.start({}, index);
        uint32_t next = 0;
        for (const sync::Event& event : walk.events) {
          if (event.action != sync::Action::read) continue;
          for (; next != event.instruction; next = next + 1 < operations.size() ? next + 1 : loop)
            warp.execute(operations[next], all_lanes);
          const auto [least, most] = std::ranges::minmax(warp[8].words);
          CHECK(event.exact);
          CHECK(event.span == sync::Span{least, most + 4});
        }
        CHECK(next > loop);
      }
    }
  }
}

TEST_CASE("a fault is found after more values than a walk remembers") {
  std::string sums;
  for (int line = 0; line < 16; ++line) sums += "IMAD R4, R4, 3, R0;\n";
  const auto after_loops = [&](const std::string& end) {
    return kernel(
        256, lines("MOV R4, R0;\nMOV R5, RZ;\nouter:\nMOV R6, RZ;\ninner:\n", sums,
                   "IADD3 R6, R6, 1, RZ;\nISETP.LT.AND P3, PT, R6, 32, PT;\n@P3 BRA inner;\n",
                   "IADD3 R5, R5, 1, RZ;\nISETP.LT.AND P3, PT, R5, 32, PT;\n@P3 BRA outer;\n",
                   "LOP3.LUT R1, R4, 0x7c, RZ, 0xc0, !PT;\nISETP.LT.AND P3, PT, R0, 224, PT;\n@P3 EXIT;\n",
                   "ISETP.EQ.AND P1, PT, R0, 224, PT;\n", copying(), end));
  };
  CHECK(errors(90, after_loops(wait_on("UR5") + load)).empty());
  CHECK(errors(90, after_loops(load + wait_on("UR5"))) == early);
}

TEST_CASE("a guessed fault is tried again after enough walks agree, and one safe walk clears it") {
  sync::Verdicts verdicts(sync::Siblings::present);
  const sync::Event event{.instruction = 7};
  for (uint32_t walk = 0; walk < sync::ample_walks; ++walk) {
    CHECK(verdicts.agreed().size() == (walk >= sync::enough_walks ? 1 : 0));
    CHECK(verdicts.suspects().size() == (walk > 0 ? 1 : 0));
    verdicts.start_walk(0, walk);
    verdicts.faulty({.instruction = 7}, event);
    verdicts.count();
  }
  CHECK(verdicts.suspects().empty());
  verdicts.sound(sync::FaultKind::not_awaited, event);
  verdicts.count();
  CHECK(verdicts.agreed().empty());
}

}  // namespace
}  // namespace warpsmith::test
