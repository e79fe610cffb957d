#include "core/pipeline/fix.hpp"

#include <random>

#include "core/base/line_index.hpp"
#include "tests/schedule/random_block.hpp"
#include "tests/schedule/scheduled.hpp"

namespace warpsmith::test {
namespace {

// The text after the repair, which must leave no error and nothing more to do.
std::string repaired(const std::string& text) {
  const Built built = build_text(text);
  const KernelFix repair = fix_hazards(KernelAnalysis(built.kernel(), text));
  const std::string result = apply_edits(text, repair.edits);
  const Built again = build_text(result);
  INFO(result, again.report());
  CHECK(again.codes(Severity::error).empty());
  for (const Finding& finding : again.build.findings)
    CHECK((!finding.diagnostic.hazard || finding.diagnostic.code == "out-of-bounds"));
  CHECK(fix_hazards(KernelAnalysis(again.kernel(), result)).edits.empty());
  return result;
}

void check_repair(int sm, std::string_view before, std::string_view after) {
  CHECK(repaired(kernel_text(sm, before)) == kernel_text(sm, after));
}

TEST_CASE("a short stall is raised, once for hazards that overlap") {
  check_repair(90,
               "--:-:-:-:1 FADD R0, RZ, 1; // one\n--:-:-:-:1 FMUL R1, R0, 2;\n--:-:-:-:1 FMUL R2, R0, 2;",
               "--:-:-:Y:4 FADD R0, RZ, 1; // one\n--:-:-:-:1 FMUL R1, R0, 2;\n--:-:-:-:1 FMUL R2, R0, 2;");
}

TEST_CASE("a missing wait is added, with a barrier if there is none") {
  check_repair(86, "--:-:3:-:2 LDS R0, [RZ];\n--:-:-:-:1 MOV R1, R0;",
               "--:-:3:-:2 LDS R0, [RZ];\n04:-:-:-:1 MOV R1, R0;");
  check_repair(86, "--:-:-:-:1 LDS R0, [RZ];\n--:-:-:-:1 MOV R1, R0;",
               "--:-:1:-:2 LDS R0, [RZ];\n01:-:-:-:1 MOV R1, R0;");
}

TEST_CASE("illegal control codes are made legal") {
  check_repair(90, "--:-:2:-:2 STS [RZ], R0;\n02:-:-:-:d MOV R0, RZ;",
               "--:2:-:-:2 STS [RZ], R0;\n02:-:-:Y:d MOV R0, RZ;");
}

TEST_CASE("a reuse flag that keeps an old value is removed") {
  check_repair(86, ".reuse_flags written\n--:-:-:-:4 FMUL R0, R0.reuse, 2;\n--:-:-:-:1 FMUL R1, R0, 2;",
               ".reuse_flags written\n--:-:-:-:4 FMUL R0, R0, 2;\n--:-:-:-:1 FMUL R1, R0, 2;");
}

TEST_CASE("a NOP is added where one stall cannot suffice") {
  const std::string text =
      repaired(kernel_text(80, "--:-:-:-:1 HMMA.16816.F32 R0, R4, R8, R0;\n--:-:-:-:1 FADD R12, R0, 1;"));
  CHECK(text.find("NOP;") < text.find("FADD"));
}

TEST_CASE("a copy is awaited before the BAR that publishes it") {
  const std::string text = repaired(kernel_text(
      80, "--:-:-:-:2 LDGSTS.E [R0], desc[UR4][R2.64];\n--:-:-:-:6 BAR.SYNC 0x0;\n--:-:1:-:2 LDS R4, [R0];"));
  CHECK(text.find("LDGDEPBAR;") < text.find("DEPBAR.LE SB0, 0x0;"));
  CHECK(text.find("DEPBAR.LE SB0, 0x0;") < text.find("BAR.SYNC"));
}

TEST_CASE("a warpgroup MMA gets its arrival and its wait") {
  const std::string text = repaired(
      ".arch sm_90a\n.kernel k\n--:-:-:-:6 MOV R24, RZ;\n--:-:-:-:1 HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, "
      "gsb0;\n"
      "--:-:-:-:1 MOV R0, R24;\n--:-:-:-:5 EXIT;\n");
  CHECK(text.find("WARPGROUP.ARRIVE;") < text.find("HGMMA"));
  CHECK(text.find("WARPGROUP.DEPBAR.LE gsb0, 0x0;") < text.find("MOV R0"));
}

TEST_CASE("correct code is left alone") {
  const std::string text = kernel_text(90, "--:-:1:-:9 LDS R0, [RZ];\n3f:-:-:Y:f MOV R1, R0;");
  CHECK(repaired(text) == text);
}

TEST_CASE("seeded random damage to control codes is repaired") {
  for (const int sm : {50, 75, 86, 90, 120}) {
    for (unsigned seed = 0; seed < 10; ++seed) {
      std::string text = random_block({sm}, seed).serial;
      std::mt19937 random(seed);
      for (size_t at = 0; (at = text.find("\n01:", at)) != std::string::npos; ++at) {
        if (random() % 2 == 0) text.replace(at + 1, 2, "--");
        if (random() % 4 == 0) text.replace(at + 4, 3, "-:-");
        text.replace(at + 8, 3, std::string("-:") + "0112d"[random() % 5]);
      }
      CHECK(repaired(text) != text);
    }
  }
}

}  // namespace
}  // namespace warpsmith::test
