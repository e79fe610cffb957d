#include "core/cubin/carried_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/sequence_diff.hpp"
#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/cubin/recorded_registers.hpp"
#include "core/program/labels.hpp"

namespace warpsmith {
namespace {

// What stays of a word when only its control code and reuse flags are edited.
Word operation(Word word) { return word & (bit(control_shift) - 1); }

const Term* label_term(const Instruction& instruction) {
  for (const Operand& operand : instruction.operands) {
    if (operand.is(TermKind::label)) return &operand.terms[0];
  }
  return nullptr;
}

std::vector<int64_t> numbers_of(const Instruction& instruction) {
  std::vector<int64_t> numbers;
  for (const Operand& operand : instruction.operands) {
    for (const Term& term : operand.terms) {
      if (term.kind != TermKind::reg) numbers.push_back(term.value);
    }
  }
  return numbers;
}

// Which instruction of the new code each of the old has become.
class Twins {
 public:
  Twins(Arch arch, const std::vector<Instruction>& before, const std::vector<Instruction>& after, bool moved)
      : before_(before),
        after_(after),
        old_count_(closing_branch(arch, before).value_or(before.size())),
        new_count_(closing_branch(arch, after).value_or(after.size())),
        twins_(before.size()),
        taken_(after.size()) {
    if (moved) {
      // The same instructions in their order, those that moved, and then those whose operands changed.
      match_in_order(true);
      match_moved();
      match_in_order(false);
    }
    for (size_t at = 0; !moved && at < before.size(); ++at) {
      if (before[at].mnemonic == after[at].mnemonic) pair(at, at);
    }
    related_ = 2 * paired_ > old_count_;
    if (moved && old_count_ < before.size() && new_count_ < after.size()) pair(old_count_, new_count_);
  }

  std::optional<size_t> of(size_t old) const { return old < twins_.size() ? twins_[old] : std::nullopt; }
  // Whether most of the old code is still there.
  bool related() const { return related_; }
  // A new instruction that could be what became of one that has no twin.
  std::optional<size_t> candidate(size_t old) const {
    for (size_t at = 0; at < new_count_; ++at) {
      if (!taken_[at] && after_[at].mnemonic == before_[old].mnemonic) return at;
    }
    return {};
  }

 private:
  // The bits of a branch change with the distance to its target.
  uint32_t key(const Instruction& instruction, bool exact) {
    const Word bits = exact && label_term(instruction) == nullptr ? operation(instruction.word) : 0;
    return keys_.try_emplace({instruction.mnemonic.view(), bits}, keys_.size()).first->second;
  }

  void pair(size_t old, size_t now) {
    twins_[old] = now;
    taken_[now] = true;
    if (old < old_count_) ++paired_;
  }

  // Those that are paired already take part with a key of their own, which keeps the rest between them.
  void match_in_order(bool exact) {
    std::vector<uint32_t> old_keys(old_count_);
    std::vector<uint32_t> new_keys(new_count_);
    for (size_t at = 0; at < new_count_; ++at) new_keys[at] = taken_[at] ? ~at : key(after_[at], exact);
    for (size_t at = 0; at < old_count_; ++at)
      old_keys[at] = twins_[at] ? ~*twins_[at] : key(before_[at], exact);
    for (const Match& match : align(old_keys, new_keys)) {
      if (!twins_[match.before]) pair(match.before, match.after);
    }
  }

  void match_moved() {
    std::multimap<uint32_t, size_t> free;
    for (size_t at = 0; at < new_count_; ++at) {
      if (!taken_[at]) free.emplace(key(after_[at], true), at);
    }
    for (size_t at = 0; at < old_count_; ++at) {
      if (twins_[at]) continue;
      const auto [first, end] = free.equal_range(key(before_[at], true));
      if (first == end) continue;
      pair(at, first->second);
      free.erase(first);
    }
  }

  const std::vector<Instruction>& before_;
  const std::vector<Instruction>& after_;
  size_t old_count_;  // without the padding
  size_t new_count_;
  std::vector<std::optional<size_t>> twins_;
  std::vector<bool> taken_;
  std::map<std::pair<std::string_view, Word>, uint32_t> keys_;
  size_t paired_ = 0;
  bool related_ = false;
};

class Carrier {
 public:
  Carrier(const Kernel& kernel, std::string_view old_code, const KernelRecord& old, KernelRecord& record,
          Diagnostics& out)
      : kernel_(kernel),
        old_(old),
        record_(record),
        out_(out),
        moved_(code_moves(arch_, old_code, record.code)),
        before_(decode_code(arch_, old_code)),
        after_(decode_code(arch_, record.code)),
        twins_(arch_, before_, after_, moved_) {}

  void carry() {
    if (moved_ && !check_nothing_is_pinned()) return;
    if (!twins_.related()) return;
    if (moved_) find_new_targets();
    carry_marks();
    if (!moved_) carry_pointers();
    record_.symbols = old_.symbols;
    record_.anchors = old_.anchors;
    record_.lines = old_.lines;
    if (!moved_) return;
    for (InnerSymbol& symbol : record_.symbols) symbol.offset = new_target(symbol.offset);
    for (auto& [number, offset] : record_.anchors)
      offset = instruction_offset(arch_, survivor(index_of(offset)));
    for (std::vector<LineRow>& rows : record_.lines) rows = moved_rows(rows);
  }

 private:
  size_t index_of(uint32_t offset) const { return instruction_index(arch_, offset); }

  void refuse(size_t now, std::string_view what) {
    const Place place =
        now < kernel_.instructions.size() ? kernel_.instructions[now].place() : Place{kernel_.name_range};
    out_.error(
        "cannot-move", place,
        fmt::format("this instruction has {} in the cubin, which the source does not mention and which "
                    "cannot follow this edit; start from the text of 'warpsmith extract'",
                    what));
  }

  // Equal words may have different relocations, so no alignment can tell which goes where.
  bool check_nothing_is_pinned() {
    std::set<Word> relocated;
    for (const Pointer& pointer : old_.pointers) {
      const size_t at = index_of(pointer.offset);
      if (at >= before_.size()) continue;
      relocated.insert(operation(before_[at].word));
      if (const auto twin = twins_.of(at); twin && twins_.related())
        relocated.insert(operation(after_[*twin].word));
    }
    const bool old_table =
        find_block(record_.data, "constant2") == nullptr && find_block(old_.data, "constant2") != nullptr;
    for (size_t at = 0; at < kernel_.instructions.size(); ++at) {
      const Instruction& instruction = kernel_.instructions[at];
      const bool reads_table =
          old_table && (is_indirect_relative_call(instruction) ||
                        (is_indirect_branch(instruction) && instruction.mnemonic != "JMX"));
      if (!reads_table && !relocated.contains(operation(instruction.word))) continue;
      refuse(at, reads_table ? "a table of addresses" : "a relocation");
      return false;
    }
    return true;
  }

  // The twin of the first old instruction from this one on that has one.
  size_t survivor(size_t old) const {
    for (; old < before_.size(); ++old) {
      if (const auto twin = twins_.of(old)) return *twin;
    }
    return after_.size() - 1;
  }

  // A line that is added at a label may stand before or after it. The branches to it tell which.
  void find_new_targets() {
    for (size_t at = 0; at < before_.size(); ++at) {
      const Term* target = label_term(before_[at]);
      const Term* now = target != nullptr && twins_.of(at) ? label_term(after_[*twins_.of(at)]) : nullptr;
      if (now != nullptr) new_targets_.emplace(target->value, now->value);
    }
  }

  uint32_t new_target(uint32_t old) const {
    if (!moved_ || old == 0) return old;
    const auto found = new_targets_.find(old);
    return found != new_targets_.end() ? found->second : branch_offset(arch_, survivor(index_of(old)));
  }

  // The linker would overwrite another number, and another instruction may hold its own elsewhere.
  void carry_pointers() {
    for (const Pointer& pointer : old_.pointers) {
      const size_t at = index_of(pointer.offset);
      if (at >= after_.size()) continue;
      if (twins_.of(at) && numbers_of(before_[at]) == numbers_of(after_[at])) {
        record_.pointers.push_back(pointer);
      } else if (after_[at].mnemonic != "NOP") {
        return refuse(at, "a relocation");
      }
    }
  }

  void carry_marks() {
    for (Mark mark : old_.marks) {
      if (is_derived_list(arch_, mark.id)) continue;
      const size_t at = index_of(mark.offset);
      const std::optional<size_t> twin = twins_.of(at);
      if (!twin) {
        const std::optional<size_t> candidate = moved_ ? twins_.candidate(at) : std::nullopt;
        if (candidate)
          return refuse(*candidate,
                        fmt::format("perhaps a record '.{}'", attribute_kind(mark.id).annotation));
        continue;
      }
      if (*twin >= kernel_.instructions.size() && moved_) continue;
      mark.offset = instruction_offset(arch_, *twin);
      for (size_t word = 1; mark.id == indirect_branch_targets && word < mark.words.size(); ++word)
        mark.words[word] = new_target(mark.words[word]);
      record_.marks.push_back(std::move(mark));
    }
    std::ranges::sort(record_.marks);
    std::vector<Tracked> tracked;
    for (const RegisterTie& tie : find_ties(arch_, before_, old_.marks)) {
      const std::optional<size_t> twin = twins_.of(tie.instruction);
      if (const auto now = twin ? tie.tracked_in(after_[*twin]) : std::nullopt) tracked.push_back(*now);
    }
    std::ranges::stable_sort(tracked, {}, &Tracked::offset);
    follow_registers(kernel_, tracked, record_.marks, out_);
  }

  // Each instruction keeps its line, and a new one gets that of the instruction above.
  std::vector<LineRow> moved_rows(const std::vector<LineRow>& rows) const {
    std::vector<const LineRow*> row_of(after_.size());
    for (size_t at = 0; at < before_.size(); ++at) {
      const auto next = std::ranges::upper_bound(rows, before_[at].offset, {}, &LineRow::offset);
      if (next != rows.begin() && twins_.of(at)) row_of[*twins_.of(at)] = &next[-1];
    }
    std::vector<LineRow> moved;
    for (size_t at = 0; at < after_.size(); ++at) {
      if (row_of[at] != nullptr && (moved.empty() || moved.back().positions != row_of[at]->positions))
        moved.push_back({after_[at].offset, row_of[at]->positions});
    }
    return moved;
  }

  const Kernel& kernel_;
  Arch arch_ = kernel_.arch;
  const KernelRecord& old_;
  KernelRecord& record_;
  Diagnostics& out_;
  bool moved_;
  std::vector<Instruction> before_;
  std::vector<Instruction> after_;
  Twins twins_;
  std::map<uint32_t, uint32_t> new_targets_;
};

bool has_records(Arch arch, const KernelRecord& record) {
  return !record.pointers.empty() || !record.symbols.empty() || !record.anchors.empty() ||
         record.lines != LineRows() || find_block(record.data, "constant2") != nullptr ||
         std::ranges::any_of(record.marks, [&](const Mark& mark) { return !is_derived_list(arch, mark.id); });
}

}  // namespace

bool code_moves(Arch arch, std::string_view old_code, std::string_view code) {
  if (old_code.size() != code.size()) return true;
  const std::vector<Word> old = unpack_words(arch, old_code);
  const std::vector<Word> now = unpack_words(arch, code);
  std::vector<Word> replaced;
  for (size_t at = 0; at < old.size(); ++at) {
    if (operation(old[at]) != operation(now[at])) replaced.push_back(operation(old[at]));
  }
  std::ranges::sort(replaced);
  for (size_t at = 0; at < old.size(); ++at) {
    if (operation(old[at]) != operation(now[at]) && std::ranges::binary_search(replaced, operation(now[at])))
      return true;
  }
  return false;
}

void carry_records(const Kernel& kernel, std::string_view old_code, const KernelRecord& old,
                   KernelRecord& record, Diagnostics& out) {
  if (has_records(kernel.arch, old)) Carrier(kernel, old_code, old, record, out).carry();
}

}  // namespace warpsmith
