#include "core/codec/catalog.hpp"

#include <fmt/format.h>

#include <set>

#include "core/codec/aliases.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"

namespace warpsmith {
namespace {

// Follows the written modifiers through the choices from `index` on, and notes each word that could come
// next.
void collect_next(const Form& form, size_t index, std::span<const Symbol> written,
                  std::set<std::string_view>& next) {
  if (index == form.choices.size() || form.choices[index].site.part != Site::Part::modifiers) return;
  unsigned followed = 0;  // a bit for each count of written modifiers that an alternative took
  for (const Alternative& alternative : form.choices[index].alternatives->legal) {
    const Tokens& tokens = alternative.tokens;
    const size_t common = std::min(tokens.size(), written.size());
    if (!std::equal(tokens.begin(), tokens.begin() + common, written.begin())) continue;
    if (common < tokens.size()) {
      next.insert(tokens[common].view());
    } else if ((followed >> common & 1) == 0) {
      followed |= 1U << common;
      collect_next(form, index + 1, written.subspan(common), next);
    }
  }
}

EncodedPart part_of(std::string what, Word mask, Word word) {
  EncodedPart part{std::move(what)};
  int count = 0;
  for (int first = 0; first < 128; ++first) {
    if (!has_bit(mask, first)) continue;
    int last = first;
    while (last < 127 && has_bit(mask, last + 1)) ++last;
    part.bits += fmt::format("{}{}", part.bits.empty() ? "" : ", ", first);
    if (last > first) part.bits += fmt::format("-{}", last);
    for (; first <= last; ++first) part.value |= count < 64 ? uint64_t{has_bit(word, first)} << count++ : 0;
  }
  return part;
}

}  // namespace

std::vector<std::string_view> mnemonics(Arch arch) {
  std::vector<std::string_view> names;
  for (const Symbol name : InstructionSet::of(arch).mnemonics()) names.push_back(name.view());
  return names;
}

std::vector<Arch> archs_with(std::string_view mnemonic) {
  std::vector<Arch> archs;
  for (const Arch arch : all_archs()) {
    if (InstructionSet::of(arch).has(Symbol(mnemonic))) archs.push_back(arch);
  }
  return archs;
}

std::vector<std::string_view> next_modifiers(Arch arch, const Instruction& written) {
  std::set<std::string_view> next;
  const std::span<const Symbol> modifiers(written.modifiers.begin() + alias_count(written),
                                          written.modifiers.end());
  for (const Form& form : InstructionSet::of(arch).forms(written.mnemonic))
    collect_next(form, 0, modifiers, next);
  return {next.begin(), next.end()};
}

std::vector<std::string_view> operand_names(Arch arch, std::string_view mnemonic) {
  return words_of(InstructionSet::of(arch).forms(Symbol(mnemonic)), Site::Part::value);
}

std::vector<std::vector<std::string>> signatures(Arch arch, std::string_view mnemonic) {
  std::vector<std::vector<std::string>> all;
  for (const Form& form : InstructionSet::of(arch).forms(Symbol(mnemonic))) {
    std::vector<std::string> patterns(form.operands.size());
    for (size_t i = 0; i < patterns.size(); ++i) patterns[i] = pattern_text(form, i);
    if (std::ranges::find(all, patterns) == all.end()) all.push_back(std::move(patterns));
  }
  return all;
}

std::vector<EncodedPart> encoded_parts(const Instruction& instruction) {
  if (instruction.form == nullptr) return {};
  const Form& form = *instruction.form;
  const Word word = instruction.word;
  std::vector<EncodedPart> parts = {part_of("opcode and form", form.fixed_mask, word)};
  if (form.guard_file) parts.push_back(part_of("guard", bit_span(form.guard_bit, 4), word));
  std::vector<Word> operand_bits(form.operands.size());
  for (const Choice& choice : form.choices) {
    const Tokens* tokens = choice.read(word);
    if (choice.site.part == Site::Part::value) operand_bits[choice.site.operand] |= choice.mask();
    if (choice.site.part != Site::Part::modifiers || choice.bits.empty() || tokens == nullptr ||
        tokens->empty())
      continue;
    std::string what;
    for (const Symbol token : *tokens) what += "." + std::string(token.view());
    parts.push_back(part_of(what, choice.mask(), word));
  }
  for (size_t i = 0; i < form.operands.size(); ++i) {
    for (const TermForm& term : form.operands[i].terms)
      operand_bits[i] |= term.field ? term.field->mask() : 0;
    if (operand_bits[i] != 0)
      parts.push_back(part_of(fmt::format("operand {}", i + 1), operand_bits[i], word));
  }
  return parts;
}

}  // namespace warpsmith
