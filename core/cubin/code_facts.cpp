#include "core/cubin/code_facts.hpp"

#include <algorithm>

#include "core/codec/codec.hpp"
#include "core/container/bytes.hpp"
#include "core/cubin/write.hpp"
#include "core/machine/register_count.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

constexpr Word with_control(Word word, uint32_t control) { return word | Word{control} << control_shift; }
// No barriers and no stall.
constexpr uint32_t idle_control = 0x7e0;

Word self_branch_word(Arch arch, size_t index) {
  if (!arch.inline_control())
    return with_control(index % 3 == 0 ? 0xe2400fffff07000f : 0xe2400fffff87000f, 0x7ff);
  return with_control(make_word(0x383ffff, arch.sm < 90 ? 0xfffffff000007947 : 0xfffffffc00fc7947),
                      idle_control);
}

// The special register that the instruction reads into a register, if any.
std::string_view special_source(const Instruction& instruction) {
  static const Symbol s2r("S2R");
  static const Symbol s2ur("S2UR");
  const bool reads =
      (instruction.mnemonic == s2r || instruction.mnemonic == s2ur) && instruction.operands.size() == 2;
  return reads ? instruction.operands[1].terms[0].name.view() : "";
}

}  // namespace

bool is_derived_list(Arch arch, uint8_t id) {
  return id == exit_instr_offsets || (id == s2rctaid_instr_offsets && !arch.inline_control());
}

CodeFacts code_facts(const Kernel& kernel) {
  static const Symbol exit("EXIT");
  static const Symbol bar("BAR");
  static const Symbol call("CALL");
  static const Symbol set_limit("USETMAXREG");
  static const Symbol jcal("JCAL");
  static const Symbol jmx("JMX");
  CodeFacts facts{.registers = std::min(registers_needed(kernel), 255)};
  bool reads_z = false;
  for (const Instruction& instruction : kernel.instructions) {
    const Symbol mnemonic = instruction.mnemonic;
    if (mnemonic == exit) {
      facts.marks.push_back({exit_instr_offsets, instruction.offset});
    } else if (mnemonic == bar && !instruction.operands.empty()) {
      const Term& barrier = instruction.operands[0].terms[0];
      if (barrier.is_number()) {
        facts.barriers = std::max(facts.barriers, static_cast<int>(barrier.value & (all_barriers - 1)) + 1);
      } else {
        facts.barrier_in_register = true;
      }
    } else if (mnemonic == set_limit) {
      facts.sets_register_limit = true;
    } else if (mnemonic == jcal || mnemonic == jmx || (mnemonic == call && instruction.has_modifier("ABS"))) {
      facts.calls_out = true;
    } else if (const std::string_view special = special_source(instruction);
               special.starts_with("SR_CTAID.")) {
      reads_z |= special.ends_with('Z');
      if (!kernel.arch.inline_control()) facts.marks.push_back({s2rctaid_instr_offsets, instruction.offset});
    }
  }
  std::ranges::sort(facts.marks);
  if (reads_z && kernel.arch.sm < 90) facts.attributes.push_back(make_attribute(ctaidz_used));
  if (facts.sets_register_limit && !is_function(kernel))
    facts.attributes.push_back(make_attribute(reg_reconfig));
  return facts;
}

std::optional<size_t> closing_branch(Arch arch, const std::vector<Instruction>& instructions) {
  size_t count = instructions.size();
  while (count > 0 && instructions[count - 1].mnemonic == "NOP") --count;
  if (count == 0) return {};
  const Instruction& last = instructions[count - 1];
  if (last.mnemonic != "BRA" || !last.guard.always() || last.operands.size() != 1) return {};
  const Term& target = last.operands[0].terms[0];
  if (target.value < 0 || instruction_index(arch, target.value) != count - 1) return {};
  return count - 1;
}

size_t padded_count(Arch arch, size_t closing_branch) {
  // Whole blocks of 64 or 128 bytes. From sm_80 one more follows, for the instruction prefetcher.
  return align_up(closing_branch + 1, arch.inline_control() ? 8 : 6) + (arch.sm >= 80 ? 8 : 0);
}

Word padding_word(Arch arch) {
  return with_control(arch.inline_control() ? 0x7918 : 0x50b0000000070f00, idle_control);
}

std::string code_bytes(const Kernel& kernel, bool pad) {
  const Arch arch = kernel.arch;
  std::vector<Word> words;
  words.reserve(kernel.instructions.size() + 24);
  for (const Instruction& instruction : kernel.instructions) words.push_back(final_word(instruction));
  size_t count = align_up(words.size(), arch.inline_control() ? 1 : 3);
  if (pad) {
    const size_t closing = closing_branch(arch, kernel.instructions).value_or(words.size());
    if (closing == words.size()) words.push_back(self_branch_word(arch, closing));
    count =
        std::max<size_t>(padded_count(arch, closing), align_up(words.size(), arch.inline_control() ? 8 : 6));
  }
  words.resize(count, padding_word(arch));
  return pack_words(arch, words);
}

}  // namespace warpsmith
