// The forecast without a launch, on other chips, and the figures of one warp that it shares.
#include "core/cost/forecast.hpp"

#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/cuda_arguments.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

struct Compiled {
  Compiled(const std::string& path, std::string_view name)
      : bytes(read_source("tests/fixtures/" + path)), kernel(find(name)), analysis(kernel) {}

  Kernel find(std::string_view name) const {
    const Cubin cubin(bytes);
    const auto found = std::ranges::find_if(cubin.kernels(), [&](const KernelInfo& own) {
      return own.name.find(name) != std::string_view::npos;
    });
    REQUIRE(found != cubin.kernels().end());
    return lift_kernel(cubin, found - cubin.kernels().begin(), Lift::cost);
  }

  std::string bytes;
  Kernel kernel;
  KernelAnalysis analysis;
};

KernelCost cost_of_text(const std::string& body) {
  const Built built = build_text(".arch sm_90a\n.kernel k\n" + body + "EXIT;\n");
  REQUIRE_MESSAGE(built.codes(Severity::error).empty(), built.report());
  return cost_of(built.analysis());
}

TEST_CASE("without a launch, each cause of slow.cu is found at its line, and no time is claimed") {
  for (const auto& [name, code, line] :
       std::initializer_list<std::tuple<const char*, std::string_view, uint32_t>>{
           {"transpose_naive", "uncoalesced-access", 6},
           {"transpose_smem", "shared-bank-conflict", 14},
           {"bias_gelu", "slow-division", 27},
           {"spilly", "register-spill", 41},
           {"local_hist", "local-memory", 49},
           {"scale4", "narrow-access", 55},
           {"lowocc", "low-occupancy", 58}}) {
    const Compiled slow("twins/fit/slow.cubin", name);
    const Forecast found = forecast(slow.analysis);
    INFO(name);
    REQUIRE(!found.findings.empty());
    CHECK(found.findings[0].code == code);
    CHECK(found.findings[0].line.line == line);
    CHECK_FALSE(found.microseconds);
    CHECK_FALSE(found.assumptions.empty());
  }
  const Compiled padded("twins/fit/slow.cubin", "transpose_padded"),
      conflicting("twins/fit/slow.cubin", "transpose_smem");
  CHECK(forecast(padded.analysis).findings.empty());
  CHECK(forecast(conflicting.analysis).findings[0].message.find("from 32 to 33 elements") !=
        std::string::npos);
}

TEST_CASE("advice on a line of Triton is about tiles, not threads") {
  const Compiled triton("twins/fit/scale_lines.slow.cubin", "scale_lines"),
      cuda("twins/fit/slow.cubin", "transpose_naive");
  CHECK(forecast(triton.analysis).findings.at(0).message.find("the block's last axis") != std::string::npos);
  CHECK(forecast(cuda.analysis).findings.at(0).message.find("threadIdx.x") != std::string::npos);
}

// No GPU has run the older and newer instruction sets, but the same source must reach the same addresses.
TEST_CASE("index arithmetic gives the same accesses on every architecture") {
  std::optional<std::vector<double>> on_hopper;
  for (const std::string arch : {"90", "50", "61", "70", "75", "86", "100", "120"}) {
    const Compiled code("indices.sm_" + arch + ".cubin", "indices");
    const Launch launch = describe_launch(
        code.kernel, "3", "64", 0, {"f32x100000000", "i32=77", "i32=-13", "u64=5000000011", "i32=1000"});
    const Forecast found = forecast(code.analysis, launch);
    std::vector<double> excesses;
    for (const AccessExcess& access : found.accesses) excesses.push_back(access.excess.value_or(0));
    std::ranges::sort(excesses);
    INFO(arch);
    CHECK(found.executed);
    if (!on_hopper) on_hopper = excesses;
    // Before sm_70 the division of a short takes XMAD.CSFU, which is not followed.
    CHECK(excesses.size() == 14);
    CHECK(std::erase(excesses, 0) == (code.kernel.arch.sm < 70 ? 1 : 0));
    CHECK(std::ranges::includes(*on_hopper, excesses));
  }
}

TEST_CASE("a launch that the kernel cannot have is refused") {
  const Compiled code("twins/fit/slow.cubin", "lowocc");
  CHECK_THROWS_WITH_AS(forecast(code.analysis, {.block = Dimensions{128, 1, 1}}),
                       doctest::Contains("launch bounds of 64"), Error);
  CHECK_THROWS_WITH_AS(forecast(code.analysis, {.shared_bytes = 200'000}), doctest::Contains("shared memory"),
                       Error);
  CHECK_THROWS_WITH_AS(gpu_named("h9000"), doctest::Contains("h100"), Error);
}

TEST_CASE("occupancy follows launch bounds, reqntid, .min_registers and barriers") {
  CHECK(cost_of_text(".shared 49152\n").occupancy.percent() == 100);
  CHECK(cost_of_text(".shared 49152\n.attribute max_threads, 64, 1, 1\n").occupancy.warps == 8);
  CHECK(cost_of_text(".attribute reqntid, 32, 1, 1\n").occupancy.warps == 32);
  CHECK(cost_of_text(".min_registers 128\n").registers == 128);
  CHECK(cost_of_text(".min_registers 128\n").occupancy.warps == 16);
  CHECK(cost_of_text(".attribute reqntid, 128, 1, 1\nBAR.SYNC.DEFER_BLOCKING 0xf;\n").occupancy.warps == 16);
  CHECK(summary(cost_of_text("STS [0x400], RZ;\n")).find("at most 100% occupancy") != std::string::npos);
}

TEST_CASE("a loop costs only its own blocks, wherever they lie") {
  std::string between;
  for (int line = 0; line < 100; ++line) between += "NOP;\n";
  const KernelCost cost =
      cost_of_text("again:\nLDS R0, [0x400];\nISETP.NE.AND P0, PT, R0, RZ, PT;\n@P0 BRA retry;\n" + between +
                   "EXIT;\nretry:\nBRA again;\n");
  CHECK(cost.loops.at(0).instructions == 4);
}

TEST_CASE("a warpgroup MMA is no faster than the chip, and reads no register bank") {
  const std::string product = "HGMMA.64x256x16.F32 R24, gdesc[UR4], R24";
  const KernelCost cost = cost_of_text("again:\nWARPGROUP.ARRIVE;\n" + product + ";\n" + product +
                                       ", gsb0;\nWARPGROUP.DEPBAR.LE gsb0, 0x0;\n@P0 BRA again;\n");
  CHECK(cost.loops.at(0).cycles >= 256);
  CHECK(cost.loops.at(0).bank_cycles == 0);
}

TEST_CASE("arrays and call arguments on the stack are no spills") {
  CHECK(cost_of(Compiled("twins/fit/slow.cubin", "local_hist").analysis).whole.spills == 0);
  CHECK(cost_of(Compiled("twins/fit/slow.cubin", "spilly").analysis).whole.spills > 100);
  const std::string frame = ".stack 16\nLDC R1, c[0x0][0x28];\nIADD3 R1, R1, -0x10, RZ;\nSTL [R1], RZ;\n";
  CHECK(cost_of_text(frame).whole.spills == 0);
  CHECK(cost_of_text(frame + "LDL R0, [R1];\n").whole.spills == 2);
}

}  // namespace
}  // namespace warpsmith::test
