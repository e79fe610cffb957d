// What the scheduler does for a full GPU, beyond keeping one warp right.
#include <fmt/format.h>

#include "tests/schedule/scheduled.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("a run of short stalls lets other warps in, but never at the cost of a reuse") {
  std::string body;
  for (int number = 0; number < 30; ++number) body += fmt::format("SHF.L.U32 R{0}, R{0}, 0x1, RZ;\n", number);
  const Scheduled code(90, body);
  int since = 0;
  for (const Instruction& line : code.lines()) {
    since = line.control.yield ? 0 : since + line.control.stall;
    CHECK(since <= 12);
  }
  body.clear();
  for (int number = 0; number < 30; ++number) body += fmt::format("IADD3 R{0}, R40, R{0}, RZ;\n", number);
  const Scheduled reusing(90, body);
  for (size_t index = 0; index < 29; ++index) CHECK_FALSE(reusing.lines()[index].control.yield);
}

TEST_CASE("a matrix instruction does not yield for a short stall") {
  const Scheduled code(90, "HMMA.16816.F32 R12, R16, R24, R12;\nMOV R24, R17;\n");
  CHECK(code.control("HMMA").stall >= 3);
  CHECK_FALSE(code.control("HMMA").yield);
}

bool load_overtakes_store(const std::string& offset) {
  const Scheduled code(90,
                       "S2R R0, SR_LANEID;\nSHF.L.U32 R1, R0, 0x2, RZ;\n<SCHEDULE_BLOCK>\nMUFU.RCP R2, R8;\n"
                       "STS [R1+0x400], R2;\nLDS R3, [R1+" +
                           offset +
                           "];\nFMUL R3, R3, 2;\nFMUL R3, R3, 3;\n"
                           "</SCHEDULE_BLOCK>\nSTS [R1+0x800], R3;");
  return code.place("LDS") < code.place("STS");
}

TEST_CASE("a load overtakes a store only if no lane of it can read what any lane stores") {
  CHECK(load_overtakes_store("0x480"));
  CHECK_FALSE(load_overtakes_store("0x47c"));
  CHECK_FALSE(load_overtakes_store("0x404"));
  CHECK_FALSE(load_overtakes_store("0x400"));
}

}  // namespace
}  // namespace warpsmith::test
