// Whether two kernels that differ in their registers give every read the same writers. It shares nothing with
// liveness, webs or the allocator: from each read it walks back through both kernels at once, and at every
// step either both write the register that is sought, in the same operand, or neither does.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>

#include "core/analysis/flow.hpp"
#include "core/codec/accesses.hpp"
#include "core/program/print.hpp"

namespace warpsmith {

class DataflowComparison {
 public:
  DataflowComparison(const Kernel& before, const Kernel& after)
      : code_(before.instructions), flow_(build_flow(before)) {
    auto next = after.instructions.begin();
    for (const Instruction& old : code_) {
      while (next != after.instructions.end() && next->mnemonic == "NOP") ++next;
      const bool skipped = old.mnemonic == "NOP";
      if (!skipped &&
          (next == after.instructions.end() || without_registers(old) != without_registers(*next))) {
        fault_ = fmt::format("`{}` at {:#x} is gone", to_string(old), old.offset);
        return;
      }
      old_.push_back(skipped ? Accesses() : accesses(old));
      new_.push_back(skipped ? Accesses() : accesses(*next++));
      if (old_.back().size() != new_.back().size())
        fault_ = fmt::format("{:#x} has other operands", old.offset);
    }
  }

  // The first difference, or nothing.
  std::string difference() {
    for (uint32_t index = 0; index < code_.size() && fault_.empty(); ++index) {
      for (size_t at = 0; at < old_[index].size(); ++at) {
        const Access& old = old_[index][at];
        for (int member = 0; !old.write && member < old.count && fault_.empty(); ++member)
          follow(index, member_of(old, member), member_of(new_[index][at], member));
      }
    }
    return fault_;
  }

 private:
  // The threads that are still looking for their writer.
  struct Path {
    uint32_t index;              // the instructions before this one are yet to be seen
    bool overwritten = false;    // only in the new code, which is harmless if the old read gets no value here
    std::vector<Guard> holding;  // what is true of them
  };

  static Register member_of(const Access& access, int member) {
    return {access.first.file, static_cast<uint8_t>(access.first.number + member)};
  }

  static std::string without_registers(Instruction instruction) {
    const auto blank = [](Register& reg) { reg.number = reg.is_constant() ? reg.number : 0; };
    blank(instruction.guard.reg);
    for (Operand& operand : instruction.operands) {
      operand.reuse = false;
      for (Term& term : operand.terms) {
        blank(term.reg);
        if (term.kind == TermKind::label) term = Term::of_integer(0);
      }
    }
    return to_string(instruction);
  }

  // Which result of the instruction the register is; 0 for none.
  static size_t result_number(const Accesses& all, Register reg) {
    for (size_t at = 0; at < all.size(); ++at) {
      const int member = reg.number - all[at].first.number;
      if (all[at].write && all[at].first.file == reg.file && member >= 0 && member < all[at].count)
        return 1 + at * 256 + member;
    }
    return 0;
  }

  // Takes the path back over one instruction. False if it ends there.
  bool step(Path& path, Register old, Register now, uint32_t reader) {
    const uint32_t index = --path.index;
    const Instruction& instruction = code_[index];
    std::erase_if(path.holding, [&](Guard known) { return result_number(old_[index], known.reg) != 0; });
    const size_t was = result_number(old_[index], old), is = result_number(new_[index], now);
    const Guard opposite{instruction.guard.reg, !instruction.guard.negated};
    if ((was == 0 && is == 0) || std::ranges::count(path.holding, opposite) != 0) return true;
    if (was == 0) return path.overwritten = true;
    if (was != is || path.overwritten) {
      fault_ = fmt::format("{:#x} read {} from {:#x}, and {} does not have that value", code_[reader].offset,
                           old.name(), instruction.offset, now.name());
      return false;
    }
    if (instruction.has_modifier("MRG_H0") || instruction.has_modifier("MRG_H1")) return true;
    if (instruction.guard.always() || std::ranges::count(path.holding, instruction.guard) != 0) return false;
    if (result_number(old_[index], opposite.reg) == 0) path.holding.push_back(opposite);
    return true;
  }

  void follow(uint32_t reader, Register old, Register now) {
    std::set<std::pair<uint32_t, bool>> entered;
    std::vector<Path> paths{{reader}};
    if (!code_[reader].guard.always() && code_[reader].mnemonic != "SHFL")
      paths[0].holding = {code_[reader].guard};
    for (uint32_t number = flow_.block_of[reader]; fault_.empty();
         number = flow_.block_of[paths.back().index - 1]) {
      Path path = std::move(paths.back());
      paths.pop_back();
      bool goes_on = true;
      while (goes_on && path.index > flow_.blocks[number].begin) goes_on = step(path, old, now, reader);
      for (const Edge edge : flow_.blocks[number].predecessors) {
        if (!goes_on || !entered.emplace(edge.block, path.overwritten).second) continue;
        if (flow_.blocks[edge.block].calls_outside && (old != now || path.overwritten))
          fault_ = fmt::format("{:#x} read {} as a call left it", code_[reader].offset, old.name());
        paths.push_back({flow_.blocks[edge.block].end, path.overwritten});
      }
      if (paths.empty()) return;
    }
  }

  const std::vector<Instruction>& code_;
  FlowGraph flow_;
  std::vector<Accesses> old_, new_;  // by instruction of the old kernel
  std::string fault_;
};

inline std::string dataflow_difference(const Kernel& before, const Kernel& after) {
  return DataflowComparison(before, after).difference();
}

}  // namespace warpsmith
