#include "core/amd/repair.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/strings.hpp"

namespace warpsmith::amd {

void Repair::include(const Repair& other) {
  waits.include(other.waits);
  wait_states = std::max(wait_states, other.wait_states);
  if (cure.empty()) cure = other.cure;
}

std::vector<std::string> Repair::instructions(const Chip& chip) const {
  // Older chips read only three bits of the count.
  constexpr int longest_nop = 8;
  std::vector<std::string> lines = wait_instructions(chip, waits);
  if (!cure.empty()) lines.emplace_back(cure);
  for (int left = wait_states; left > 0; left -= longest_nop)
    lines.push_back(fmt::format("s_nop {}", std::min(left, longest_nop) - 1));
  return lines;
}

Repairs::Repairs(const Module& module)
    : module_(module), code_(module.code()), has_label_(code_.instructions.size() + 1) {
  for (const Definition& own : code_.definitions) {
    if (own.kind == Definition::Kind::label) has_label_[own.index] = true;
  }
  for (const Block& block : module.flow().graph.blocks) has_label_[block.begin] = true;
  for (const Function& function : code_.functions) {
    // A disassembly is for reading: its branches are followed by the addresses in its comments.
    is_pinned_.push_back(!code_.is_disassembly &&
                         std::any_of(code_.instructions.begin() + function.begin,
                                     code_.instructions.begin() + function.end,
                                     [](const Instruction& own) { return own.distance.has_value(); }));
    has_pinned_ |= is_pinned_.back();
  }
}

std::optional<Range> Repairs::place(uint32_t index) const {
  const Origin origin = module_.origin(index);
  if (origin.is_first && !origin.shown.empty()) return origin.shown;
  return origin.statement.file == 0 && !origin.statement.range.empty() ? std::optional(origin.statement.range)
                                                                       : std::nullopt;
}

// Whether its text says just what it does, and it runs right before the other.
bool Repairs::is_plain_neighbour(uint32_t before, uint32_t index) const {
  const Origin origin = module_.origin(before);
  if (has_label_[index] || origin.statement != FileRange{0, origin.shown} || !module_.origin(index).is_first)
    return false;
  const std::string_view text = slice(module_.text(), origin.shown);
  if (!module_.is_expanded()) {
    // A count that is a symbol is the author's to change.
    std::string_view rest = text.substr(code_.instructions[before].mnemonic.size());
    while (!rest.empty()) {
      const std::string_view word = take_word(rest);
      if (!word.empty() && !is_digit(word[0]) && !word.ends_with("cnt") && word != "null") return false;
      if (word.empty() && !rest.empty()) rest.remove_prefix(1);
    }
  }
  return text == code_.text(code_.instructions[before].range) &&
         (!module_.is_expanded() || module_.origin(index).shown.begin > origin.shown.begin);
}

std::optional<uint32_t> Repairs::clause_of(uint32_t index) const {
  constexpr uint32_t longest_clause = 64;
  for (uint32_t back = 1; back <= std::min(index, longest_clause); ++back) {
    const uint32_t before = index - back;
    const Instruction& own = code_.instructions[before];
    if (own.opcode.name != "s_clause") continue;
    const int64_t length = (evaluate(code_.text({own.mnemonic.end, own.range.end}), {}).value_or(0) & 63) + 1;
    const Origin origin = module_.origin(before);
    return back <= length && origin.statement.file == 0 ? std::optional(before) : std::nullopt;
  }
  return std::nullopt;
}

std::string Repairs::line_break(Range statement) const {
  const std::string_view text = module_.text();
  std::string_view indent = slice(text, {line_around(text, statement.begin).begin, statement.begin});
  if (indent.starts_with("\xef\xbb\xbf")) indent.remove_prefix(3);
  return fmt::format("{}{}", line_end_at(text, statement.begin), trim(indent).empty() ? indent : "\t");
}

std::vector<TextEdit> Repairs::edits(uint32_t index, Repair repair) const {
  std::vector<TextEdit> edits;
  // A clause must hold memory instructions alone.
  if (const std::optional<uint32_t> clause = module_.chip().is_rdna() ? clause_of(index) : std::nullopt) {
    if (*clause + 1 == index) {
      index = *clause;
    } else {
      edits = removal(module_.origin(*clause).statement.range);
    }
  }
  std::optional<Range> statement = place(index);
  if (!statement) return {};
  bool replaces = false;
  if (index > 0 && is_plain_neighbour(index - 1, index)) {
    const Instruction& before = code_.instructions[index - 1];
    Repair merged = repair;
    merged.waits.include(before.waits);
    merged.wait_states += before.is(Trait::nop) ? before.wait_states : 0;
    const bool is_same_kind =
        before.is(Trait::nop) ? repair.wait_states > 0 : before.is(Trait::wait) && !repair.waits.empty();
    replaces = is_same_kind &&
               merged.instructions(module_.chip()).size() <= repair.instructions(module_.chip()).size();
    if (replaces) {
      repair = merged;
      statement = module_.origin(index - 1).shown;
    }
  }
  const std::vector<std::string> lines = repair.instructions(module_.chip());
  const bool moves_code = !edits.empty() || lines.size() != (replaces ? 1 : 0);
  if (moves_code && is_pinned_[&code_.function_of(index) - code_.functions.data()]) return {};
  const std::string joint = line_break(*statement);
  const std::string text = fmt::format("{}{}", fmt::join(lines, joint), replaces ? "" : joint);
  edits.push_back({{statement->begin, replaces ? statement->end : statement->begin}, text});
  return edits;
}

std::vector<TextEdit> Repairs::removal(Range statement) const {
  if (has_pinned_) return {};
  const std::string_view text = module_.text();
  const Range line = line_around(text, statement.begin);
  const bool is_alone = trim(slice(text, line)).size() == statement.size();
  return {{is_alone ? Range{line.begin, next_line_start(text, statement.begin)} : statement, ""}};
}

}  // namespace warpsmith::amd
