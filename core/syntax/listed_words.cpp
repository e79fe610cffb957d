#include <fmt/format.h>

#include <functional>
#include <span>
#include <unordered_map>

#include "core/codec/codec.hpp"
#include "core/isa/form.hpp"
#include "core/syntax/listing.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t group_bytes = 32;  // before sm_70: a control word and three instructions
constexpr int group_control_bits = 21;

std::span<const ListedWord> words_of(const ParsedPiece& piece, size_t line) {
  const size_t end = line + 1 < piece.listed.size() ? piece.listed[line + 1].first_word : piece.words.size();
  return {piece.words.data() + piece.listed[line].first_word, piece.words.data() + end};
}

// A line's word with its control bits, and where the text has the word and those bits.
using WordVisitor = std::function<void(const ListedLine& line, Word word, Range own, Range control)>;

// A control code that is written on the line counts over the one in the word.
void adopt(ParsedPiece& piece, const ListedLine& line, Word word, Range own, Range control) {
  Instruction& instruction = piece.kernel.instructions[line.index];
  instruction.source.hex = own;
  if (instruction.control_origin == ControlOrigin::missing && !control.empty()) {
    instruction.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
    instruction.control_origin = ControlOrigin::written;
    instruction.source.control = control;
    piece.kernel.notation = Notation::listing;
  }
  if (is_unreadable(instruction) || instruction.mnemonic.empty()) return;
  instruction.offset = line.offset.value_or(0);
  adopt_hidden_bits(piece.kernel.arch, instruction, word);
}

void visit_wide_words(const ParsedPiece& piece, const WordVisitor& visit) {
  for (size_t line = 0; line < piece.listed.size(); ++line) {
    const auto words = words_of(piece, line);
    if (words.size() < 2) continue;
    visit(piece.listed[line], make_word(words[1].value, words[0].value), words[0].range, words[1].range);
  }
}

// Control words are matched to instructions by offset, so a line keeps its control code when others are
// added, moved or deleted.
class NarrowWords {
 public:
  explicit NarrowWords(const ParsedPiece& piece) : piece_(piece), own_(piece.listed.size()) {}

  void visit_each(const WordVisitor& visit) {
    if (const uint32_t leading = piece_.listed[0].first_word; leading > 0)
      head_group(0, piece_.words[leading - 1]);
    for (size_t line = 0; line < own_.size(); ++line) sort_words(line);
    for (size_t line = 0; line < own_.size(); ++line) {
      const ListedLine& listed = piece_.listed[line];
      if (own_[line] == nullptr || !listed.offset) continue;
      const auto found = controls_.find(*listed.offset / group_bytes);
      const ListedWord control = found == controls_.end() ? ListedWord{} : *found->second;
      const size_t slot = instruction_index(piece_.kernel.arch, *listed.offset) % 3;
      const Word bits = (control.value >> (slot * group_control_bits)) & bit_span(0, group_control_bits);
      visit(listed, bits << control_shift | own_[line]->value, own_[line]->range, control.range);
    }
  }

 private:
  void sort_words(size_t line) {
    const ListedLine& listed = piece_.listed[line];
    auto words = words_of(piece_, line);
    // A pair is printed as a whole, so a control word inside it comes after the text of its second half.
    if (listed.closes_pair && listed.offset && *listed.offset % group_bytes == 8 && words.size() >= 2) {
      controls_[*listed.offset / group_bytes] = words.data();
      words = words.subspan(1);
    }
    if (!words.empty()) own_[line] = words.data();
    if (words.size() >= 2) head_group(line + 1, words.back());
  }

  // The word belongs to the first group, among the next three lines before any gap, that has none.
  void head_group(size_t first, const ListedWord& word) {
    for (size_t line = first; line < std::min(first + 3, own_.size()); ++line) {
      const uint32_t position = piece_.kernel.instructions[piece_.listed[line].index].source.whole.begin;
      if (const auto gap = std::ranges::lower_bound(piece_.gaps, word.range.begin);
          gap != piece_.gaps.end() && *gap < position)
        return;
      const auto offset = piece_.listed[line].offset;
      if (offset && controls_.emplace(*offset / group_bytes, &word).second) return;
    }
  }

  const ParsedPiece& piece_;
  std::vector<const ListedWord*> own_;                        // by listed line
  std::unordered_map<uint32_t, const ListedWord*> controls_;  // by group
};

void visit_words(const ParsedPiece& piece, const WordVisitor& visit) {
  if (piece.listed.empty()) return;
  if (piece.kernel.arch.inline_control()) {
    visit_wide_words(piece, visit);
  } else {
    NarrowWords(piece).visit_each(visit);
  }
}

}  // namespace

std::vector<std::optional<Word>> listed_words(const ParsedPiece& piece) {
  std::vector<std::optional<Word>> words(piece.kernel.instructions.size());
  visit_words(piece, [&](const ListedLine& line, Word word, Range, Range) { words[line.index] = word; });
  return words;
}

void read_listed_words(ParsedPiece& piece) {
  visit_words(piece, [&](const ListedLine& line, Word word, Range own, Range control) {
    adopt(piece, line, word, own, control);
  });
  const auto is_written = [](const Instruction& one) {
    return !one.source.control.empty() && !is_unreadable(one);
  };
  if (!piece.dumped || std::ranges::any_of(piece.kernel.instructions, is_written)) return;
  for (Instruction& instruction : piece.kernel.instructions)
    instruction.control_origin = ControlOrigin::unknown;
}

void read_reuse_fields(ParsedPiece& piece, Diagnostics& out) {
  for (auto [index, slots] : piece.reuse_fields) {
    Instruction& instruction = piece.kernel.instructions[index];
    // Only the form says which operand a slot belongs to. A line that has none is reported later.
    Instruction encoded = instruction;
    encode(piece.kernel.arch, encoded);
    if (encoded.form == nullptr) continue;
    for (size_t at = 0; at < instruction.operands.size(); ++at) {
      const int8_t slot = encoded.form->reuse_slots[at];
      if (slot < 0 || (slots >> slot & 1) == 0) continue;
      instruction.operands[at].reuse = true;
      slots &= ~(1 << slot);
    }
    if (slots == 0) continue;
    out.error("bad-control", {instruction.source.control},
              fmt::format("reuse flag {} is set, but this instruction has no register in that slot",
                          std::countr_zero(slots) + 1));
  }
}

}  // namespace warpsmith
