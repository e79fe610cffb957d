#include "core/syntax/edits.hpp"

#include <fmt/format.h>

#include <map>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

constexpr int stored_control_bits = 17;
constexpr int group_control_bits = 21;

bool is_written(std::string_view text, const Instruction& instruction) {
  return !text.empty() && !instruction.source.opcode.empty();
}

bool control_in_word(std::string_view text, const Instruction& instruction) {
  return !instruction.source.hex.empty() &&
         equal_ignoring_case(slice(text, instruction.source.control).substr(0, 2), "0x");
}

// Where the control code starts in the 64-bit word of the listing.
int control_position(std::string_view text, Arch arch, const Instruction& instruction) {
  if (arch.inline_control()) return control_shift - 64;
  std::string_view line = slice(text, line_around(text, instruction.source.whole.begin));
  take_until(line, '*');
  const auto offset = static_cast<uint32_t>(parse_hex(take_until(line, '*')).value_or(0));
  return static_cast<int>(instruction_index(arch, offset) % 3) * group_control_bits;
}

TextEdit control_edit(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                      Control control) {
  const Range range = instruction.source.control;
  if (!range.empty()) {
    // A file may mix the bracketed notation with the other.
    const bool bracketed = text[range.begin] == '[';
    const Notation plain = kernel.notation == Notation::triton ? Notation::triton : Notation::maxas;
    return {range, to_string(control, bracketed ? Notation::cuassembler : plain)};
  }
  // The new code takes the place of the indentation that stood for it.
  const std::string code = to_string(control, kernel.notation) + "  ";
  const uint32_t start = line_around(text, range.begin).begin;
  const bool indented = trim(slice(text, {start, range.begin})).empty();
  const uint32_t room = indented ? std::min<uint32_t>(range.begin - start, code.size()) : 0;
  return {{range.begin - room, range.begin}, code};
}

// Replaces only the digits that differ.
void add_word_edit(std::string_view text, Range range, uint64_t value, TextEdits& edits) {
  std::string digits = fmt::format("{:016x}", value);
  range.begin += 2;
  while (range.size() == digits.size() && !digits.empty() && digits.back() == text[range.end - 1]) {
    digits.pop_back();
    --range.end;
  }
  while (range.size() == digits.size() && !digits.empty() && digits.front() == text[range.begin]) {
    digits.erase(0, 1);
    ++range.begin;
  }
  if (!digits.empty()) edits.push_back({range, digits});
}

struct WordChange {
  Range range;
  uint64_t value = 0;
};

void change_word(std::string_view text, Arch arch, const Instruction& instruction, Control control,
                 WordChange& word) {
  if (word.range.empty()) {
    word.range = instruction.source.control;
    word.value = low_half(parse_hex(slice(text, word.range).substr(2)).value_or(0));
  }
  const int position = control_position(text, arch, instruction);
  word.value = (word.value & ~low_half(bit_span(position, stored_control_bits))) | uint64_t{control.bits()}
                                                                                       << position;
}

std::string new_line(std::string_view text, const Kernel& kernel, const Instruction& beside,
                     std::optional<Control> control, std::string_view statement) {
  const std::string_view line = slice(text, line_around(text, beside.source.whole.begin));
  const bool has_code = !beside.source.control.empty() || !beside.source.hex.empty();
  const std::string_view indentation = line.substr(0, line.find_first_not_of(" \t"));
  if (!control) return fmt::format("{}{}", indentation, statement);
  return fmt::format("{}{}  {}", has_code ? indentation : "", to_string(*control, kernel.notation),
                     statement);
}

bool is_hex_line(std::string_view line) {
  line = trim(line);
  return line.starts_with("/*") && trim(line.substr(2)).starts_with("0x");
}

}  // namespace

TextEdits set_control(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                      Control control) {
  if (!is_written(text, instruction)) return {};
  if (!control_in_word(text, instruction)) return {control_edit(text, kernel, instruction, control)};
  WordChange word;
  change_word(text, kernel.arch, instruction, control, word);
  TextEdits edits;
  add_word_edit(text, word.range, word.value, edits);
  return edits;
}

TextEdits set_controls(std::string_view text, const Kernel& kernel,
                       const std::vector<ControlChange>& changes) {
  TextEdits edits;
  std::map<uint32_t, WordChange> words;
  for (const auto& [index, control] : changes) {
    const Instruction& instruction = kernel.instructions[index];
    if (!is_written(text, instruction)) continue;
    if (control_in_word(text, instruction)) {
      change_word(text, kernel.arch, instruction, control, words[instruction.source.control.begin]);
    } else {
      edits.push_back(control_edit(text, kernel, instruction, control));
    }
  }
  for (const auto& [begin, word] : words) add_word_edit(text, word.range, word.value, edits);
  std::ranges::sort(edits, {}, [](const TextEdit& edit) { return edit.range.begin; });
  return edits;
}

TextEdits insert_before(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                        std::optional<Control> control, std::string_view statement) {
  if (!is_written(text, instruction)) return {};
  const uint32_t begin = instruction.source.whole.begin;
  const uint32_t start = line_around(text, begin).begin;
  const std::string_view before = trim(slice(text, {start, begin}));
  const bool after_label = before.ends_with(':');
  uint32_t position = after_label ? begin : start;
  if (position == 0 && text.starts_with("\xef\xbb\xbf")) position = 3;
  return {{{position, position},
           new_line(text, kernel, instruction, control, statement) + std::string(line_end_at(text, begin))}};
}

TextEdits insert_after(std::string_view text, const Kernel& kernel, const Instruction& instruction,
                       Control control, std::string_view statement) {
  if (!is_written(text, instruction)) return {};
  uint32_t end = line_around(text, instruction.source.whole.begin).end;
  while (next_line_start(text, end) < text.size()) {
    const Range next = line_around(text, next_line_start(text, end));
    if (!is_hex_line(slice(text, next))) break;
    end = next.end;
  }
  return {{{end, end},
           std::string(line_end_at(text, end)) + new_line(text, kernel, instruction, control, statement)}};
}

TextEdits swap_operands(std::string_view text, const Operand& first, const Operand& second) {
  if (text.empty() || first.range.empty() || second.range.empty()) return {};
  TextEdits edits{{first.range, std::string(slice(text, second.range))},
                  {second.range, std::string(slice(text, first.range))}};
  if (second.range.begin < first.range.begin) std::swap(edits[0], edits[1]);
  return edits;
}

TextEdits set_reuse(std::string_view text, const Operand& operand, bool reuse) {
  constexpr std::string_view flag = ".REUSE";
  if (text.empty() || operand.range.empty()) return {};
  const size_t found = to_upper(slice(text, operand.range)).find(flag);
  if (reuse == (found != std::string::npos)) return {};
  if (reuse) return {{{operand.range.end, operand.range.end}, ".reuse"}};
  const auto begin = static_cast<uint32_t>(operand.range.begin + found);
  return {{{begin, begin + static_cast<uint32_t>(flag.size())}, ""}};
}

TextEdits allow_code(std::string_view text, const Instruction& instruction, std::string_view code) {
  if (!is_written(text, instruction)) return {};
  const uint32_t end = line_around(text, instruction.source.whole.begin).end;
  return {{{end, end}, fmt::format("  // allow({})", code)}};
}

}  // namespace warpsmith
