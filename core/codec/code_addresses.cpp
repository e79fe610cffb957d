#include "core/codec/code_addresses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/codec/codec.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t instruction_bytes = 16;
// How far before a call or branch ptxas may put what belongs to it. The most seen in NVIDIA's libraries
// is 16.
constexpr size_t nearby = 64;

bool mentions(Arch arch, const Instruction& instruction, Register reg) {
  // With no operands it may be a stand-in of the Abridger.
  const auto operands =
      instruction.operands.empty() ? decode(arch, instruction.word, 0).operands : instruction.operands;
  return std::ranges::any_of(operands, [&](const Operand& operand) {
    return std::ranges::any_of(
        operand.terms, [&](const Term& term) { return term.kind == TermKind::reg && term.reg == reg; });
  });
}

class ReturnAddresses {
 public:
  ReturnAddresses(Arch arch, std::vector<Instruction>& instructions)
      : arch_(arch), instructions_(instructions) {}

  std::string mark() {
    static const Symbol call("CALL");
    static const Symbol lepc("LEPC");
    if (std::ranges::count(instructions_, call, &Instruction::mnemonic) == 0) return {};
    for (size_t index = 0; index < instructions_.size(); ++index) {
      if (may_load_code_address(instructions_[index]))
        moves_[instructions_[index].operands[1].terms[0].value].push_back(index);
    }
    std::string obstacle;
    for (size_t index = 0; index < instructions_.size(); ++index) {
      const Instruction& instruction = instructions_[index];
      if (instruction.mnemonic == lepc) {
        lepc_ = index;
      } else if (instruction.mnemonic == call && !follow_call(index) && obstacle.empty()) {
        obstacle =
            fmt::format("the return address of the call at {:#x} cannot be followed", instruction.offset);
      }
    }
    return obstacle;
  }

 private:
  bool follow_call(size_t index) {
    const Instruction& call = instructions_[index];
    const uint32_t next = call.offset + instruction_bytes;
    if (lepc_) {
      const Instruction& lepc = instructions_[*lepc_];
      const size_t first = *std::exchange(lepc_, std::nullopt);
      // From sm_90 LEPC has a label. Before, two MOVs give the distance from it to the return.
      if (lepc.operands.size() == 2 && lepc.operands[1].terms[0].value == next) return true;
      const size_t from = first - std::min(first, nearby);
      if (lepc.operands.size() == 1)
        return mark_move(lepc.offset, from, index, false) && mark_move(next, from, index, false);
    }
    // The linker fills in the return address of an absolute call.
    if (!call.has_modifier("REL")) return true;
    const size_t from = index - std::min(index, nearby);
    // A function that is called from one place may load its return address itself.
    if (call.guard.always())
      return mark_move(next, from, index, true) || mark_move(next, 0, instructions_.size(), false);
    // ptxas leaves long loops with a guarded call that never returns.
    const bool leaves_loop =
        call.operands.size() == 1 && call.operands[0].terms[0].value == next + instruction_bytes;
    return leaves_loop || mark_move(next, from, index, true) || !moves_.contains(next);
  }

  // Marks the one MOV of `value` in [from, call). Of several, an ordinary constant gives itself away by being
  // used.
  bool mark_move(uint32_t value, size_t from, size_t call, bool for_callee) {
    const auto found = moves_.find(value);
    if (found == moves_.end()) return false;
    std::vector<size_t> moves(std::ranges::lower_bound(found->second, from),
                              std::ranges::lower_bound(found->second, call));
    if (found->second.size() > 1 && for_callee) {
      std::erase_if(moves, [&](size_t move) {
        const Register reg = instructions_[move].operands[0].terms[0].reg;
        return std::any_of(&instructions_[move + 1], &instructions_[call],
                           [&](const Instruction& later) { return mentions(arch_, later, reg); });
      });
    }
    if (moves.size() != 1) return false;
    instructions_[moves[0]].operands[1].terms[0].kind = TermKind::label;
    return true;
  }

  Arch arch_;
  std::vector<Instruction>& instructions_;
  std::unordered_map<int64_t, std::vector<size_t>> moves_;
  std::optional<size_t> lepc_;
};

// The word of bank 2 that the load of the branch's register starts at.
std::optional<size_t> loaded_word(const std::vector<Instruction>& instructions, size_t branch) {
  const auto& operands = instructions[branch].operands;
  const auto source = std::ranges::find_if(operands, [](const Operand& operand) {
    return operand.is(RegisterFile::general) || operand.is(RegisterFile::uniform);
  });
  if (source == operands.end()) return {};
  for (size_t index = branch; index-- > branch - std::min(branch, nearby);) {
    const auto& load = instructions[index].operands;
    if (load.size() != 2 || load[0].terms[0].reg != source->terms[0].reg || load[1].space != "c") continue;
    return load[1].terms.back().is_number() ? load[1].terms.back().value / 4 : 0;
  }
  return {};
}

}  // namespace

bool may_load_code_address(const Instruction& instruction) {
  static const Symbol mov("MOV");
  if (instruction.mnemonic != mov || instruction.operands.size() < 2 ||
      !instruction.operands[1].is(TermKind::integer))
    return false;
  const int64_t value = instruction.operands[1].terms[0].value;
  return value != 0 && value % instruction_bytes == 0;
}

std::string mark_return_addresses(Arch arch, std::vector<Instruction>& instructions) {
  // Older chips keep return addresses on a stack of their own.
  return arch.inline_control() ? ReturnAddresses(arch, instructions).mark() : "";
}

std::optional<size_t> find_jump_table(const std::vector<Instruction>& instructions, size_t branch,
                                      std::span<const uint32_t> targets, std::span<const uint32_t> bank,
                                      const std::vector<bool>& taken) {
  const auto lies_at = [&](size_t word) {
    return word < bank.size() && targets.size() <= bank.size() - word &&
           std::ranges::equal(targets, bank.subspan(word, targets.size()));
  };
  if (const auto word = loaded_word(instructions, branch); word && lies_at(*word)) return word;
  // The load may be far away, or wait for the linker to give it its offset.
  std::optional<size_t> shared;
  for (size_t word = 0; word < bank.size(); ++word) {
    if (!lies_at(word)) continue;
    if (!taken[word]) return word;
    shared = word;
  }
  return shared;
}

bool is_indirect_branch(const Instruction& instruction) {
  static const std::array names = {Symbol("BRX"), Symbol("BRXU"), Symbol("JMX"), Symbol("JMXU")};
  return std::ranges::find(names, instruction.mnemonic) != names.end();
}

bool is_indirect_relative_call(const Instruction& instruction) {
  static const Symbol call("CALL");
  return instruction.mnemonic == call && instruction.has_modifier("REL") &&
         std::ranges::any_of(instruction.operands, [](const Operand& operand) {
           return operand.is(RegisterFile::general) || operand.is(RegisterFile::uniform);
         });
}

bool adds_register_to_base(const Instruction& instruction) {
  static const std::array names = {Symbol("BRX"), Symbol("BRXU")};
  static const Symbol ret("RET");
  return !instruction.operands.empty() && (std::ranges::find(names, instruction.mnemonic) != names.end() ||
                                           (instruction.mnemonic == ret && instruction.has_modifier("REL")) ||
                                           is_indirect_relative_call(instruction));
}

std::optional<int64_t> base_address(Arch arch, const Instruction& instruction) {
  if (!adds_register_to_base(instruction) || instruction.operands.back().is_address()) return {};
  const Term& base = instruction.operands.back().terms[0];
  if (base.kind != TermKind::label && !base.is_number()) return {};
  const bool is_distance = base.is_number() && is_indirect_branch(instruction);
  return base.value + (is_distance ? instruction.offset + arch.word_bytes() : 0);
}

}  // namespace warpsmith
