#include <doctest/doctest.h>

#include <map>
#include <utility>

#include "core/cost/cost.hpp"
#include "core/machine/timing.hpp"
#include "tests/schedule/random_block.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

uint64_t mix(uint64_t a, uint64_t b) {
  a = (a ^ (b + 0x9e3779b97f4a7c15)) * 0xbf58476d1ce4e5b9;
  return a ^ a >> 29;
}

// A thread has 8 words of shared memory and 64 of each buffer. Those of all threads count as the same ones.
std::vector<int64_t> words_of(const Instruction& instruction, MemorySpace space) {
  const auto address = std::ranges::find_if(instruction.operands, &Operand::is_address);
  const int64_t first = address->terms.back().is_number() ? address->terms.back().value / 4 : 0;
  std::vector<int64_t> words;
  for (int word = 0; word < (instruction.has_modifier("128")  ? 4
                             : instruction.has_modifier("64") ? 2
                                                              : 1);
       ++word)
    words.push_back(space == MemorySpace::shared ? -1 - (first + word) % 8 : first + word);
  return words;
}

// Runs the kernel twice through on made-up values, in which each result is a hash of its line and inputs.
// Returns what each line saw. Two kernels agree only if every line gets the same values in both.
std::map<uint32_t, uint64_t> inputs_by_line(const Kernel& kernel, uint64_t salt) {
  std::map<std::pair<RegisterFile, int>, uint64_t> registers;
  std::map<int64_t, uint64_t> memory;
  uint64_t barrier = 0;
  std::map<uint32_t, uint64_t> seen;
  const auto step = [&](const Instruction& instruction) {
    if (instruction.mnemonic == "NOP") return;
    const Guard guard = instruction.guard;
    if (!guard.always() && (registers[{guard.reg.file, guard.reg.number}] % 2 == 0) != guard.negated) return;
    const Traits& kind = traits(kernel.arch, instruction);
    uint64_t value = mix(salt, instruction.source.line);
    const bool has_words = kind.space == MemorySpace::shared || kind.space == MemorySpace::global;
    const std::vector<int64_t> words = has_words ? words_of(instruction, kind.space) : std::vector<int64_t>();
    for (const int64_t word : words) value = mix(mix(value, barrier), memory[word]);
    for (const Access& access : accesses(instruction)) {
      for (int part = 0; part < access.count; ++part) {
        uint64_t& held = registers[{access.first.file, access.first.number + part}];
        value = mix(value, access.write ? 1 : held);
        if (access.write) held = value;
      }
    }
    for (const int64_t word : words) memory[word] = kind.effect == Effect::store ? value : memory[word];
    if (instruction.mnemonic == "BAR") barrier = mix(barrier, value);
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

TEST_CASE("a block never makes its loop slower than the written order") {
  int loops = 0;
  for (unsigned seed = 0; seed < 90; ++seed) {
    std::string text = random_block({90}, seed).scheduled;
    if (text.find("again:") == std::string::npos) continue;
    ++loops;
    const Built scheduled = build_text(text);
    for (const std::string_view tag : {"<ORDERED>", "</ORDERED>"}) {
      if (const size_t at = text.find(tag); at != std::string::npos) text.erase(at, tag.size());
    }
    text.insert(text.find("</SCHEDULE_BLOCK>"), "</ORDERED>\n");
    text.insert(text.find('\n', text.find("<SCHEDULE_BLOCK>")), "\n<ORDERED>");
    const Built written = build_text(text);
    INFO(text);
    CHECK(cost_of(scheduled.analysis()).loops.at(0).cycles <= cost_of(written.analysis()).loops.at(0).cycles);
  }
  CHECK(loops > 15);
}

}  // namespace
}  // namespace warpsmith::test
