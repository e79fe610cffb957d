#include <doctest/doctest.h>

#include <map>
#include <utility>

#include "core/machine/timing.hpp"
#include "tests/schedule/random_block.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

uint64_t mix(uint64_t a, uint64_t b) {
  a = (a ^ (b + 0x9e3779b97f4a7c15)) * 0xbf58476d1ce4e5b9;
  return a ^ a >> 29;
}

// Runs the kernel twice through on made-up values, in which each result is a hash of its line and inputs.
// Returns what each line saw. Two kernels agree only if every line gets the same values in both.
std::map<uint32_t, uint64_t> inputs_by_line(const Kernel& kernel, uint64_t salt) {
  std::map<std::pair<RegisterFile, int>, uint64_t> registers;
  std::map<MemorySpace, uint64_t> memory;
  std::map<uint32_t, uint64_t> seen;
  const auto step = [&](const Instruction& instruction) {
    if (instruction.mnemonic == "NOP") return;
    const Guard guard = instruction.guard;
    if (!guard.always() && (registers[{guard.reg.file, guard.reg.number}] % 2 == 0) != guard.negated) return;
    const Traits& kind = traits(kernel.arch, instruction);
    uint64_t value = mix(salt, instruction.source.line);
    if (kind.effect != Effect::none) value = mix(value, memory[kind.space]);
    for (const Access& access : accesses(instruction)) {
      for (int part = 0; part < access.count; ++part) {
        uint64_t& held = registers[{access.first.file, access.first.number + part}];
        value = mix(value, access.write ? 1 : held);
        if (access.write) held = value;
      }
    }
    if (kind.effect == Effect::store) memory[kind.space] = value;
    if (instruction.mnemonic == "BAR") memory[MemorySpace::shared] = memory[MemorySpace::global] = value;
    seen[instruction.source.line] = mix(seen[instruction.source.line], value);
  };
  bool looped = false;
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& instruction = kernel.instructions[index];
    step(instruction);
    if (instruction.mnemonic == "BRA" && !std::exchange(looped, true)) index = kernel.labels.at(0).index - 1;
  }
  return seen;
}

int stall_sum(const Kernel& kernel) {
  int sum = 0;
  for (const Instruction& instruction : kernel.instructions) sum += instruction.control.stall;
  return sum;
}

TEST_CASE("seeded random blocks keep every dependency and pass the checker") {
  for (const int sm : {50, 61, 70, 75, 80, 86, 89, 90, 100, 120}) {
    int reordered = 0;
    for (unsigned seed = 0; seed < 40; ++seed) {
      const RandomBlock block = random_block({sm}, 1000 * sm + seed);
      const Built scheduled = build_text(block.scheduled);
      const Built serial = build_text(block.serial);
      INFO(block.scheduled, scheduled.report());
      REQUIRE(scheduled.codes(Severity::error).empty());
      for (const uint64_t salt : {1, 2, 3, 4}) {
        REQUIRE((inputs_by_line(scheduled.kernel(), salt) == inputs_by_line(serial.kernel(), salt)));
      }
      CHECK(stall_sum(scheduled.kernel()) < stall_sum(serial.kernel()) / 2);
      const auto line = [](const Instruction& instruction) { return instruction.source.line; };
      reordered += std::ranges::is_sorted(scheduled.kernel().instructions, {}, line) ? 0 : 1;
    }
    CHECK(reordered > 30);
  }
}

}  // namespace
}  // namespace warpsmith::test
